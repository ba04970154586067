// Each kernel is clean with FAULT 0. Every other value makes one change, which breaks one rule of docs/hazards.md.

#define TWINS(name) template <int FAULT> __global__ void name(int *data, int *out, int *flags)
#define THREAD int(threadIdx.x)
#define LANE int(threadIdx.x % 32)
#define GLOBAL int(blockIdx.x * blockDim.x + threadIdx.x)

__device__ unsigned offset_of(void *shared) { return __cvta_generic_to_shared(shared); }

// P2 and P4

TWINS(warp_sum) {
  __shared__ int partial[64];
  partial[THREAD] = data[THREAD];
  for (int step = 16; step; step /= 2) {
    if (!FAULT) __syncwarp();
    if (LANE < step) partial[THREAD] += partial[THREAD + step];
  }
  if (LANE == 0) out[THREAD / 32] = partial[THREAD];
}

TWINS(warp_exchange_in_global) {
  flags[THREAD] = data[THREAD];
  if (!FAULT) __syncwarp();
  out[THREAD] = flags[THREAD ^ 1];
}

TWINS(half_warps) {
  __shared__ int held[64];
  held[THREAD] = data[THREAD];
  __syncwarp(LANE < 16 ? 0xFFFF : 0xFFFF0000);
  out[THREAD] = held[THREAD ^ (FAULT ? 16 : 1)];
}

TWINS(syncwarp_in_both_branches) {
  __shared__ int held[64];
  if (LANE % 2) {
    held[THREAD] = data[THREAD];
    asm volatile("bar.warp.sync %0; // odd" ::"n"(FAULT ? 0xAAAAAAAA : 0xFFFFFFFF) : "memory");
  } else {
    held[THREAD] = data[THREAD];
    asm volatile("bar.warp.sync %0; // even" ::"n"(FAULT ? 0x55555555 : 0xFFFFFFFF) : "memory");
  }
  out[THREAD] = held[THREAD ^ 1];
}

TWINS(one_store_by_all) { out[THREAD / 32] = FAULT ? data[THREAD] : data[THREAD & 32]; }

// P3

TWINS(reversal) {
  __shared__ int held[64];
  held[THREAD] = data[THREAD];
  if (FAULT == 0) __syncthreads();
  if (FAULT == 2) __syncwarp();
  out[THREAD] = held[63 - THREAD];
}

TWINS(early_return) {
  __shared__ int held[64];
  if (FAULT == 0 && THREAD >= 40) return;
  held[THREAD] = data[THREAD];
  if (FAULT == 0 || THREAD < 40) __syncthreads();
  out[THREAD] = THREAD < 40 ? held[39 - THREAD] : 0;
}

TWINS(barrier_in_both_branches) {
  __shared__ int held[64];
  held[THREAD] = data[THREAD];
  if (LANE % 2) {
    if (FAULT) asm volatile("bar.sync 0; // odd" ::: "memory");
    else asm volatile("barrier.sync 0; // odd" ::: "memory");
  } else {
    if (FAULT) asm volatile("bar.sync 0; // even" ::: "memory");
    else asm volatile("barrier.sync 0; // even" ::: "memory");
  }
  out[THREAD] = held[63 - THREAD];
}

// The first warp produces, the second consumes, and the third only looks on.
TWINS(named_barrier) {
  __shared__ int held[32];
  if (THREAD < 32) {
    if (FAULT != 1) held[LANE] = data[LANE];
    asm volatile("bar.arrive 1, %0;" ::"n"(FAULT == 3 ? 96 : 64) : "memory");
    if (FAULT == 1) held[LANE] = data[LANE];
  } else if (THREAD < 64) {
    asm volatile("bar.sync 1, %0;" ::"n"(FAULT == 3 ? 96 : 64) : "memory");
    out[LANE] = held[31 - LANE];
  } else if (FAULT == 2) {
    flags[LANE] = held[LANE];
  }
}

// P5

TWINS(shuffle_orders_nothing) {
  __shared__ int held[64];
  held[THREAD] = data[THREAD];
  const int other = FAULT == 2 ? THREAD ^ __any_sync(~0u, data[0]) : __shfl_xor_sync(~0u, THREAD, 1);
  if (!FAULT) __syncwarp();
  out[THREAD] = held[other];
}

TWINS(partial_shuffle) {
  if (LANE < 16) {
    const int next = __shfl_down_sync(FAULT == 2 ? 0x7FFF : FAULT == 3 ? 0x1FFFF : 0xFFFF, data[THREAD], 1);
    out[THREAD] = FAULT == 1 || LANE < 14 ? next : 0;
  }
  __syncthreads();
}

// P6

__device__ void copy_async(int *shared, const int *global) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(offset_of(shared)), "l"(global) : "memory");
}
__device__ void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int NEWEST> __device__ void await() { asm volatile("cp.async.wait_group %0;" ::"n"(NEWEST) : "memory"); }

TWINS(copy_then_reverse) {
  __shared__ int held[64];
  copy_async(held + THREAD, data + THREAD);
  if (FAULT != 3) commit();
  if (FAULT == 2) __syncthreads();
  if (FAULT != 1) await<0>();
  if (FAULT != 2) __syncthreads();
  out[THREAD] = held[63 - THREAD];
}

TWINS(copy_in_stages) {
  __shared__ int held[3][64];
  int sum = 0;
  for (int stage = 0; stage < 2; stage++) copy_async(held[stage] + THREAD, data + 64 * stage + THREAD), commit();
  for (int stage = 0; stage < 6; stage++) {
    await<FAULT == 1 ? 2 : 1>();
    if (FAULT != 2) __syncthreads();
    if (stage < 4) copy_async(held[(stage + 2) % 3] + THREAD, data + 64 * (stage + 2) + THREAD);
    commit();
    sum += held[stage % 3][63 - THREAD];
  }
  out[THREAD] = sum;
}

TWINS(copy_twice) {
  __shared__ int held[64];
  copy_async(held + THREAD, data + 64 + THREAD);
  if (!FAULT) asm volatile("cp.async.wait_all;" ::: "memory");
  copy_async(held + THREAD, data + THREAD);
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[THREAD] = held[THREAD];
}

TWINS(copy_to_mbarrier) {
  __shared__ int held[64];
  __shared__ unsigned long long barrier;
  if (THREAD == 0) asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(offset_of(&barrier)) : "memory");
  __syncthreads();
  copy_async(held + THREAD, data + THREAD);
  if (FAULT != 1) asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(offset_of(&barrier)) : "memory");
  unsigned long long state;
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(offset_of(&barrier)) : "memory");
  if (FAULT == 2) __syncthreads();
  else
    asm volatile("{ .reg .pred ended; again: mbarrier.test_wait.shared.b64 ended, [%0], %1; @!ended bra again; }"
                 ::"r"(offset_of(&barrier)), "l"(state) : "memory");
  out[THREAD] = held[63 - THREAD];
}

// P7

TWINS(counter) {
  if (FAULT == 0) atomicAdd(out, data[GLOBAL]);
  if (FAULT == 1) *out += data[GLOBAL];
  if (FAULT == 2) atomicAdd_block(out, data[GLOBAL]);
  if (FAULT == 3 && GLOBAL == 0) *out = 0;
  if (FAULT == 3) atomicAdd(out, data[GLOBAL]);
}

TWINS(volatile_exchange) {
  __shared__ volatile int held[64];
  held[THREAD] = data[THREAD];
  if (!FAULT) __syncwarp();
  out[THREAD] = held[THREAD ^ 1];
}

// The value is its own flag.
TWINS(volatile_value) {
  if (GLOBAL == 64 && FAULT) flags[0] = data[0];
  if (GLOBAL == 64 && !FAULT) *(volatile int *)flags = data[0];
  if (GLOBAL == 0) {
    int value;
    while (!(value = *(volatile int *)flags)) {}
    out[0] = value;
  }
}

// P8

TWINS(fenced_hand_off) {
  if (GLOBAL == 64) {
    flags[1] = data[0];
    if (FAULT == 3) __threadfence_block();
    if (FAULT != 1 && FAULT != 3) __threadfence();
    if (FAULT != 4) atomicExch(flags, 1);
  } else if (GLOBAL == 0) {
    while (!*(volatile int *)flags) {}
    if (FAULT != 2) __threadfence();
    out[0] = flags[1];
  }
}

// One thread releases for its block, and one acquires for the other.
TWINS(released_hand_off) {
  if (blockIdx.x == 1) {
    flags[1 + THREAD] = data[THREAD];
    if (FAULT != 3) __syncthreads();
    if (THREAD == 0 && FAULT == 1) asm volatile("st.relaxed.gpu.b32 [%0], 1;" ::"l"(flags) : "memory");
    if (THREAD == 0 && FAULT != 1) asm volatile("st.release.gpu.b32 [%0], 1;" ::"l"(flags) : "memory");
    return;
  }
  for (int seen = THREAD; !seen;)
    if (FAULT == 2) asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags) : "memory");
    else asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags) : "memory");
  __syncthreads();
  out[THREAD] = flags[64 - THREAD];
}

TWINS(fence_then_barrier) {
  if (blockIdx.x == 1) {
    flags[1 + THREAD] = data[THREAD];
    if (!FAULT || THREAD == 0) __threadfence();
    __syncthreads();
    if (THREAD == 0) atomicAdd(flags, 1);
    return;
  }
  while (!*(volatile int *)flags) {}
  __threadfence();
  out[THREAD] = flags[64 - THREAD];
}

// One lane acquires. Its warp may follow only by a value that comes from that lane.
TWINS(acquire_then_shuffle) {
  int seen = 0;
  if (THREAD == 32) {
    flags[1] = data[0];
    __threadfence();
    atomicExch(flags, 1);
  }
  if (THREAD >= 32) return;
  while (THREAD == 0 && !seen) asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags) : "memory");
  seen = __shfl_sync(~0u, seen, FAULT);
  out[THREAD] = seen * flags[1];
}

// Every thread takes the lock, so the lanes of a warp must be able to overtake each other.
TWINS(spin_lock) {
  while (atomicCAS(flags, 0, 1)) {}
  if (!FAULT) __threadfence();
  *out += data[GLOBAL];
  if (!FAULT) __threadfence();
  atomicExch(flags, 0);
}

TWINS(hand_off_in_shared) {
  __shared__ volatile int ready;
  __shared__ int value;
  if (THREAD == 0) ready = 0;
  __syncthreads();
  if (THREAD == 0) {
    while (!ready) {}
    if (!FAULT) __threadfence_block();
    out[0] = value;
  }
  if (THREAD == 1) {
    value = data[0];
    if (!FAULT) __threadfence_block();
    ready = 1;
  }
}

// P9

__constant__ int TABLE[64] = {7};

TWINS(bounds) {
  __shared__ int held[64];
  int own[4] = {};
  const int past = THREAD == 63 && data[0];
  int *mine = held + THREAD + (FAULT == 1) * past;
  asm volatile("st.u32 [%0], 0;" ::"l"(mine) : "memory");
  own[THREAD % 4 + (FAULT == 2) * 400 * past] = TABLE[THREAD + (FAULT == 3) * past];
  const char *bytes = (const char *)(data + THREAD + (FAULT == 4) * 4000 * past);
  out[THREAD] = *(const int *)(bytes + (FAULT == 5) * past) + own[data[0] % 4] * flags[0];
}

TWINS(unwritten) {
  __shared__ int held[64];
  if (!FAULT || THREAD) held[THREAD] = data[THREAD];
  __syncthreads();
  out[THREAD] = held[63 - THREAD];
}

#define TWO(name) template __global__ void name<0>(int *, int *, int *); template __global__ void name<1>(int *, int *, int *);
#define THREE(name) TWO(name) template __global__ void name<2>(int *, int *, int *);
#define FOUR(name) THREE(name) template __global__ void name<3>(int *, int *, int *);
#define FIVE(name) FOUR(name) template __global__ void name<4>(int *, int *, int *);
#define SIX(name) FIVE(name) template __global__ void name<5>(int *, int *, int *);

TWO(warp_sum) TWO(warp_exchange_in_global) TWO(half_warps) TWO(syncwarp_in_both_branches) TWO(one_store_by_all)
THREE(reversal) TWO(early_return) TWO(barrier_in_both_branches) FOUR(named_barrier)
THREE(shuffle_orders_nothing) FOUR(partial_shuffle)
FOUR(copy_then_reverse) THREE(copy_in_stages) TWO(copy_twice) THREE(copy_to_mbarrier)
FOUR(counter) TWO(volatile_exchange) TWO(volatile_value)
FIVE(fenced_hand_off) FOUR(released_hand_off) TWO(fence_then_barrier) TWO(acquire_then_shuffle) TWO(spin_lock) TWO(hand_off_in_shared)
SIX(bounds) TWO(unwritten)
