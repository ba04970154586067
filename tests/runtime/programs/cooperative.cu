// A barrier of the whole grid, which works only in a cooperative launch.
#include <cooperative_groups.h>

#include "gpu.h"

__global__ void reverse(int *to, int *between) {
  auto grid = cooperative_groups::this_grid();
  between[grid.thread_rank()] = grid.thread_rank();
  grid.sync();
  to[grid.thread_rank()] = between[N - 1 - grid.thread_rank()];
}

void on_two_streams() {
  int *x = on_device(), *y = on_device(), *u = on_device(), *v = on_device();
  void *arguments[] = {&x, &y};
  OK(LaunchCooperativeKernel((void *)reverse, 4, N / 4, arguments, 0, new_stream()));
  cudaLaunchAttribute attribute = {cudaLaunchAttributeCooperative};
  attribute.val.cooperative = 1;
  cudaLaunchConfig_t configuration = {4, N / 4, 0, new_stream(), &attribute, 1};
  OK(LaunchKernelEx(&configuration, reverse, u, v));
  EXPECT(fetch(x) == N - 1 && fetch(u + 1) == N - 2);
  GIVES(720, cudaLaunchCooperativeKernel((void *)reverse, 132 * 32 + 1, 32, arguments));
}

void ordinary() { reverse<<<4, N / 4>>>(on_device(), on_device()); }

const Case cases[] = {CASE(on_two_streams), CASE(ordinary)};
int main(int argc, char **argv) { return run_cases(cases, argc, argv); }
