// C = A B for row-major matrices of any size. Launch 16 x 16 threads for each 16 x 16 tile of C.
#include "device.h"

constexpr int TILE = 16;

extern "C" __global__ __launch_bounds__(TILE * TILE) void gemm_tiled(const float *a, const float *b, float *c,
                                                                     int m, int n, int k) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int x = thread_x(), y = thread_y();
  const long row = block_y() * TILE + y, column = block_x() * TILE + x;

  float sum = 0;
  for (long start = 0; start < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    b_tile[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < TILE; i++) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}
