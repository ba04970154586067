// The sum of each row of a row-major matrix. Launch 256 threads for each row.
#include "device.h"

constexpr int THREADS = 256;

extern "C" __global__ __launch_bounds__(THREADS) void row_sum(const float *matrix, float *sums, int columns) {
  __shared__ float partial[THREADS];
  const float *row = matrix + long{block_x()} * columns;
  const int thread = thread_x();

  float sum = 0;
  for (int column = thread; column < columns; column += THREADS) sum += row[column];
  partial[thread] = sum;
  for (int half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half) partial[thread] += partial[thread + half];
  }
  if (thread == 0) sums[block_x()] = partial[0];
}
