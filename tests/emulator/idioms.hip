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
