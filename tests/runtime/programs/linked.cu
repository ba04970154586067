#include <assert.h>

#include <thread>

#include "gpu.h"

__device__ int value_of(int n);
__global__ void say() { printf("thread %d has %d\n", threadIdx.x, value_of(threadIdx.x)); }
__global__ void insist() { assert(value_of(0) == 0); }

void prints() {
  puts("before");
  say<<<1, 2>>>();
  OK(DeviceSynchronize());
  puts("after");
}

void two_threads() {
  int *x = on_device();
  fill<<<1, N>>>(x, 0);
  std::thread([x] { fill<<<1, N>>>(x, 1); }).join();
}

void asserts() {
  insist<<<1, 1>>>();
  GIVES(cudaErrorAssert, cudaDeviceSynchronize());
}

const Case cases[] = {CASE(prints), CASE(two_threads), CASE(asserts)};
int main(int argc, char **argv) { return run_cases(cases, argc, argv); }
