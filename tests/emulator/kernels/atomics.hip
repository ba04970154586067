// Atomics, and the hand-offs that are built from them.
#include "device.h"

KERNEL histogram(const u8 *bytes, u32 *counts, int n) {
  __shared__ u32 own[256];
  own[thread_x()] = 0;
  __syncthreads();
  for (int i = global_x(); i < n; i += grid_items_x()) ATOMIC(add, &own[bytes[i]], 1u);
  __syncthreads();
  if (own[thread_x()]) ATOMIC(add, &counts[thread_x()], own[thread_x()]);
}

KERNEL scatter_add(const int *places, const float *values, float *singles, double *doubles) {
  ATOMIC(add, &singles[places[global_x()]], values[global_x()]);
  ATOMIC(add, &doubles[places[global_x()]], double(values[global_x()]));
}

struct Summary { i64 sum; u64 largest; int least; u32 any, all, parity; };

KERNEL summarize(const int *in, Summary *summary) {
  const int value = in[global_x()];
  ATOMIC(add, &summary->sum, i64(value));
  ATOMIC(max, &summary->largest, u64(u32(value)) << 32 | global_x());
  ATOMIC(min, &summary->least, value);
  ATOMIC(or, &summary->any, u32(value) & 0x0F0F0F0F);
  ATOMIC(and, &summary->all, u32(value) | 0xFF00FF00);
  ATOMIC(xor, &summary->parity, u32(value));
}

KERNEL product_by_cas(const u32 *factors, u32 *products) {
  u32 *product = &products[global_x() % 8], seen = __hip_atomic_load(product, __ATOMIC_RELAXED, DEVICE);
  while (!compare_and_swap(product, seen, seen * factors[global_x()])) {}
}

// Open addressing. Where a key lands depends on the order, so only the count is an output.
KERNEL count_distinct(const u64 *keys, u64 *table, int *distinct, u32 slots) {
  const u64 key = keys[global_x()];
  for (u32 slot = (key * 0x9E3779B97F4A7C15 >> 32) % slots;; slot = (slot + 1) % slots) {
    u64 found = 0;
    if (compare_and_swap(&table[slot], found, key)) ATOMIC(add, distinct, 1);
    if (found == 0 || found == key) return;
  }
}

// The workgroup that finishes last adds up what the others left.
KERNEL last_block_sums(const int *in, int *partials, u32 *finished, int *total, int blocks) {
  __shared__ int sum;
  __shared__ bool is_last;
  if (thread_x() == 0) sum = 0;
  __syncthreads();
  ATOMIC(add, &sum, in[global_x()]);
  __syncthreads();
  if (thread_x() == 0) {
    partials[block_x()] = sum;
    __threadfence();
    is_last = ATOMIC(add, finished, 1u) == blocks - 1;
    __threadfence();
  }
  __syncthreads();
  if (is_last && thread_x() < blocks) ATOMIC(add, total, partials[thread_x()]);
}

// Each workgroup waits for the one after it, so the first to start must yield.
KERNEL chained_suffix_sums(const int *in, int *sums, int *ready, int blocks) {
  const int block = block_x(), size = block_size_x(), thread = thread_x();
  if (thread == 0 && block + 1 < blocks)
    while (!__hip_atomic_load(&ready[block + 1], __ATOMIC_ACQUIRE, DEVICE)) __builtin_amdgcn_s_sleep(1);
  __syncthreads();
  sums[global_x()] = in[global_x()] + (block + 1 < blocks ? sums[global_x() + size] : 0);
  __threadfence();
  __syncthreads();
  if (thread == 0) __hip_atomic_store(&ready[block], 1, __ATOMIC_RELEASE, DEVICE);
}

KERNEL spin_lock(const int *in, int *lock, i64 *moments) {
  if (thread_x() % 64) return;
  while (__hip_atomic_exchange(lock, 1, __ATOMIC_ACQUIRE, DEVICE)) {}
  const i64 value = in[global_x() / 64];
  moments[0] += value, moments[1] += value * value;
  __hip_atomic_store(lock, 0, __ATOMIC_RELEASE, DEVICE);
}

KERNEL grid_barrier(const int *in, int *staged, int *out, int *arrived, int blocks) {
  staged[global_x()] = in[global_x()] + 1;
  __threadfence();
  __syncthreads();
  if (thread_x() == 0) {
    __hip_atomic_fetch_add(arrived, 1, __ATOMIC_RELEASE, DEVICE);
    while (__hip_atomic_load(arrived, __ATOMIC_ACQUIRE, DEVICE) < blocks) {}
  }
  __syncthreads();
  out[global_x()] = staged[grid_items_x() - 1 - global_x()];
}

// The second wave produces and the first consumes, through one slot in LDS.
KERNEL producer_consumer(const int *in, int *out, int rounds) {
  __shared__ int slot[64], filled, emptied;
  if (thread_x() == 0) filled = emptied = 0;
  __syncthreads();
  int sum = 0;
  for (int round = 0; round < rounds; round++) {
    if (thread_x() >= 64) {
      while (__hip_atomic_load(&emptied, __ATOMIC_ACQUIRE, WORKGROUP) < round) {}
      slot[63 - lane()] = in[round * 64 + lane()];
      __hip_atomic_store(&filled, round + 1, __ATOMIC_RELEASE, WORKGROUP);
    } else {
      while (__hip_atomic_load(&filled, __ATOMIC_ACQUIRE, WORKGROUP) <= round) {}
      sum += slot[lane()];
      __hip_atomic_store(&emptied, round + 1, __ATOMIC_RELEASE, WORKGROUP);
    }
  }
  if (thread_x() < 64) out[lane()] = sum;
}

KERNEL work_queue(const int *in, int *out, int *next, int tasks) {
  __shared__ int task;
  while (true) {
    if (thread_x() == 0) task = ATOMIC(add, next, 1);
    __syncthreads();
    const int own = task;
    __syncthreads();
    if (own >= tasks) return;
    out[own * block_size_x() + thread_x()] = in[own * block_size_x() + thread_x()] * own;
  }
}
