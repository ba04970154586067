// Step 1: a thread for each item of c. It reads its row of a and its row of b straight from global memory.
#include "device.cuh"
#include "gemm/steps.h"

namespace tilekit::gpu {

constexpr int kTile = 16, kThreads = kTile * kTile;

template <class T>
__global__ void __launch_bounds__(kThreads)
    gemm_naive(const T* __restrict__ a, const T* __restrict__ b, Sum<T>* __restrict__ c, Shape shape) {
  const int row = blockIdx.y * kTile + threadIdx.y, column = blockIdx.x * kTile + threadIdx.x;
  if (row >= shape.m || column >= shape.n) return;

  const T* a_row = row_of(a, row, shape.lda);
  const T* b_row = row_of(b, column, shape.ldb);
  Sum<T> sum = 0;
  for (int i = 0; i < shape.k; ++i) sum += a_row[i] * b_row[i];
  row_of(c, row, shape.ldc)[column] = sum;
}

template <class T>
void launch_naive(const Gemm<T>& gemm) {
  gemm.run(gemm_naive<T>, kTile, {kTile, kTile});
}

template void launch_naive(const Gemm<float>&);
template void launch_naive(const Gemm<int8_t>&);

}  // namespace tilekit::gpu
