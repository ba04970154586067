// Ways in which people synchronise. Each `racy_` kernel has a fault, and each `sound_` one has none.
// Launch 4 x 256 threads; `in` counts from 0, and `out` and `state` hold zeros.
#include "device.h"

#define IDIOM(name) KERNEL name(int *in, int *out, int *state)
#define LOAD(address, order) __hip_atomic_load(address, __ATOMIC_##order, DEVICE)
#define STORE(address, value, order) __hip_atomic_store(address, value, __ATOMIC_##order, DEVICE)
constexpr int GROUPS = 4;

IDIOM(racy_volatile_maximum) {
  __shared__ volatile int best[256];
  const int t = thread_x();
  best[t] = in[t];
  __syncthreads();
  for (int step = 128; step; step /= 2)
    if (t < step && best[t + step] > best[t]) best[t] = best[t + step];
  if (!t) out[block_x()] = best[0];
}

IDIOM(racy_volatile_broadcast) {
  __shared__ volatile int count;
  if (!thread_x()) count = in[5];
  if (thread_x() < count) out[global_x()] = 1;
}

IDIOM(racy_volatile_counter_reset) {
  __shared__ volatile int count;
  if (!thread_x()) count = 0;
  ATOMIC(add, (int *)&count, in[thread_x()]);
}

IDIOM(racy_volatile_load_of_a_plain_store) {
  out[global_x()] = in[thread_x()] + 1;
  if (((volatile int *)out)[global_x() ^ 64] > 7) state[global_x()] = 1;
}

IDIOM(racy_until_nothing_changes) {
  __shared__ volatile int changed;
  int left = in[thread_x()] & 3;
  do {
    if (!thread_x()) changed = 0;
    __syncthreads();
    if (left) left--, changed = 1;
    __syncthreads();
  } while (changed);
}

IDIOM(racy_loop_bound) {
  __shared__ volatile int trips;
  if (!thread_x()) trips = in[9];
  int x = 1;
  for (int i = 0; i < trips; i++) x = 3 * x + 1;
  out[global_x()] = x;
}

IDIOM(racy_queue_with_no_barrier) {
  __shared__ int next, results[1024];
  if (!thread_x()) next = 0;
  __syncthreads();
  for (int job; (job = ATOMIC(add, &next, 1)) < 1024;) results[job] = in[job];
  out[global_x()] = results[4 * thread_x()];
}

template <int stride> INLINE void persistent(int *out, int *state) {
  __shared__ int taken;
  for (;;) {
    if (!thread_x()) taken = ATOMIC(add, state, 1);
    __syncthreads();
    const int job = taken;
    __syncthreads();
    if (job >= 8) return;
    out[job * stride + thread_x()] += job;
  }
}
IDIOM(racy_overlapping_jobs) { persistent<128>(out, state); }
IDIOM(sound_persistent_jobs) { persistent<256>(out, state); }

IDIOM(racy_flag_that_nobody_clears) {
  __shared__ int found;
  if (in[thread_x()] < 0) found = 1;
  __syncthreads();
  if (found == 1) out[global_x()] = 1;
}

IDIOM(sound_relaxed_best_so_far) {
  if (thread_x()) return;
  state[1 + block_x()] = LOAD(out, RELAXED);
  STORE(out, block_x() + 1, RELAXED);
}

IDIOM(sound_ticket_lock) {
  if (thread_x()) return;
  const int ticket = ATOMIC(add, state, 1);
  while (LOAD(state + 1, ACQUIRE) != ticket) {}
  out[0]++;
  STORE(state + 1, ticket + 1, RELEASE);
}

IDIOM(sound_poll_of_many_flags) {
  if (thread_x()) return;
  out[block_x()] = 1;
  STORE(state + block_x(), 1, RELEASE);
  for (bool all = false; !all;) {
    all = true;
    for (int group = 0; group < in[GROUPS]; group++) all &= LOAD(state + group, ACQUIRE) != 0;
  }
  out[GROUPS + block_x()] = out[(block_x() + 1) % GROUPS];
}

IDIOM(sound_poll_for_the_whole_group) {
  __shared__ int is_raised;
  if (block_x() == GROUPS - 1) {
    if (!thread_x()) out[0] = 7, STORE(state, 1, RELEASE);
    return;
  }
  do {
    __syncthreads();
    if (!thread_x()) is_raised = LOAD(state, ACQUIRE);
    __syncthreads();
  } while (!is_raised);
  out[1 + global_x()] = out[0];
}

// One wave of one workgroup, so that its lanes race only with each other.
IDIOM(racy_histogram_of_one_wave) {
  if (global_x() < 64) out[in[thread_x()] % 7]++;
}

IDIOM(racy_shared_histogram_of_one_wave) {
  __shared__ float bins[64];
  if (thread_x() >= 64) return;
  bins[thread_x()] = 0;
  __syncthreads();
  bins[in[thread_x()] / 2] += 1;
  __syncthreads();
  out[global_x()] = bins[thread_x()];
}

IDIOM(racy_two_histograms_of_one_wave) {
  if (global_x() >= 64) return;
  const int bin = in[thread_x()] % 7;
  out[bin]++, out[100 + bin]++;
}

IDIOM(racy_wide_histogram_of_one_wave) {
  if (global_x() < 64) ((double *)out)[in[thread_x()] % 7] += 1;
}

// The first lane stores where all have loaded, but those that meet do not.
IDIOM(sound_lanes_that_pass_on_a_level) {
  if (global_x() < 64) out[thread_x() ? 100 + thread_x() / 8 : 0] = out[0] + 1;
}

IDIOM(sound_count_of_each_lane) { out[1023 - global_x()]++; }

IDIOM(sound_lanes_that_mark_one_node) {
  if (global_x() < 64) out[1 + in[thread_x()] / 8] = out[0] + 1;
}

IDIOM(sound_lanes_that_set_one_bit) {
  if (global_x() < 64) out[in[thread_x()] / 8] |= 4;
}

IDIOM(sound_maximum_by_swaps) {
  for (int old = *state; !compare_and_swap(state, old, max(old, in[global_x()]));) {}
}

IDIOM(sound_halves_by_swaps) {
  i16 *sum = (i16 *)state + thread_x() % 2;
  for (i16 old = *sum; thread_x() < 8 && !compare_and_swap(sum, old, i16(old + 1));) {}
}

IDIOM(sound_claim_of_an_empty_slot) {
  int empty = 0;
  if (!state[thread_x()]) out[global_x()] = compare_and_swap(state + thread_x(), empty, 1 + block_x());
}

// The reader waits for `wanted` of the others. Each stores before it counts, and one of them comes last.
template <int wanted, int scope> INLINE void gather(int who, int *out, int *count) {
  if (who) {
    out[who] = who;
    __hip_atomic_fetch_add(count, 1, __ATOMIC_RELEASE, scope);
  } else {
    while (__hip_atomic_load(count, __ATOMIC_ACQUIRE, scope) < wanted) {}
    out[0] = out[1] + out[2] + out[3];
  }
}
template <int wanted> INLINE void gather_groups(int *out, int *state) {
  if (!thread_x()) gather<wanted, DEVICE>(block_x(), out, state);
}
template <int wanted> INLINE void gather_waves(int *out) {
  __shared__ int count;
  if (!thread_x()) count = 0;
  __syncthreads();
  if (!lane()) gather<wanted, WORKGROUP>(thread_x() / 64, out + 4 * block_x(), &count);
}
IDIOM(racy_wait_for_too_few_groups) { gather_groups<GROUPS - 2>(out, state); }
IDIOM(sound_wait_for_all_groups) { gather_groups<GROUPS - 1>(out, state); }
IDIOM(racy_wait_for_too_few_waves) { gather_waves<2>(out); }
IDIOM(sound_wait_for_all_waves) { gather_waves<3>(out); }

template <int wanted> INLINE void two_stages(int *out, int *state) {
  if (global_x() == 0) out[0] = 1, STORE(state, 1, RELEASE), out[1] = 2, STORE(state, 2, RELEASE);
  if (global_x() != 256) return;
  while (LOAD(state, ACQUIRE) < wanted) {}
  out[2] = out[1];
}
IDIOM(racy_wait_for_the_earlier_stage) { two_stages<1>(out, state); }
IDIOM(sound_wait_for_the_later_stage) { two_stages<2>(out, state); }

// The others are tested one by one.
KERNEL all_lanes_count(int *out) { ++*out; }

KERNEL load_that_is_no_guess(int *out, int *state) {
  int empty = 0;
  const int owner = *state;
  if (compare_and_swap(state, empty, 1 + block_x())) return;
  out[block_x()] = owner;
}

KERNEL past_the_array(int *out) {
  __shared__ int tile[100];
  tile[thread_x()] = thread_x();
  __syncthreads();
  out[thread_x()] = tile[thread_x() / 2];
}

KERNEL unrolled_sum(int *out) {
  __shared__ int sums[1024];
  sums[thread_x()] = thread_x();
  __syncthreads();
#pragma unroll
  for (int step = 512; step >= 64; step /= 2) {
    if (thread_x() < step) sums[thread_x()] += sums[thread_x() + step];
    asm volatile("" ::: "memory");
  }
  if (thread_x() < 64) out[thread_x()] = sums[thread_x()];
}
