#include "device.h"

constexpr int TILE = 128;

// Each thread reads what a thread of the other wave wrote, and nothing makes it wait.
KERNEL reverse(const float *in, float *out) {
  __shared__ float tile[TILE];
  const int x = thread_x();

  tile[x] = in[x];
  out[x] = tile[TILE - 1 - x];
}

template <int SIZE> __attribute__((global)) void stage(const float *in, float *out) {
  __shared__ float tile[SIZE];
  tile[thread_x()] = in[thread_x()];
  __syncthreads();
  out[thread_x()] = tile[int(in[0])];
}
template __attribute__((global)) void stage<768>(const float *, float *);
template __attribute__((global)) void stage<2048>(const float *, float *);
