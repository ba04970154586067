// A tile goes through shared memory, so that both the reads of x and the writes of out are contiguous.
#include "device.cuh"
#include "elementwise/kernels.h"

namespace tilekit::gpu {

constexpr int kTile = 32, kRowsAtOnce = 8, kThreads = kTile * kRowsAtOnce;

__global__ void __launch_bounds__(kThreads)
    transpose_kernel(const float* __restrict__ x, float* __restrict__ out, int rows, int columns,
                     int x_stride, int out_stride) {
  __shared__ float tile[kTile][kTile + 1];  // the extra column spreads each column over all the banks
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile, j = threadIdx.x;

#pragma unroll
  for (int pass = 0, i = threadIdx.y; pass < kTile / kRowsAtOnce; ++pass, i += kRowsAtOnce) {
    if (top + i < rows && left + j < columns) tile[i][j] = row_of(x, top + i, x_stride)[left + j];
  }
  __syncthreads();
#pragma unroll
  for (int pass = 0, i = threadIdx.y; pass < kTile / kRowsAtOnce; ++pass, i += kRowsAtOnce) {
    if (left + i < columns && top + j < rows) row_of(out, left + i, out_stride)[top + j] = tile[j][i];
  }
}

void launch_transpose(Matrix<const float> x, Matrix<float> out, Stream stream) {
  const int rows = int(x.rows), columns = int(x.columns);
  const Launch how{{ceil_div(columns, kTile), ceil_div(rows, kTile)}, {kTile, kRowsAtOnce}, stream};
  launch(transpose_kernel, how, x.data, out.data, rows, columns, int(x.stride), int(out.stride));
}

}  // namespace tilekit::gpu
