// Step 3: the next tiles are loaded while the present ones are multiplied. They go to a second buffer, so one
// barrier is enough: a thread that has passed it knows that all have finished with the other buffer.
#include "gemm/edges.cuh"

namespace tilekit::gpu {

constexpr int kTile = 16, kThreads = kTile * kTile;

template <class T>
__global__ void __launch_bounds__(kThreads)
    gemm_double_buffered(const T* __restrict__ a, const T* __restrict__ b, Sum<T>* __restrict__ c,
                         Shape shape) {
  __shared__ Sum<T> a_tiles[2][kTile][kTile], b_tiles[2][kTile][kTile + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;

  T a_next, b_next;
  const auto fetch = [&](int start) {
    a_next = load_or_zero(a, shape.m, shape.k, shape.lda, top + y, start + x);
    b_next = load_or_zero(b, shape.n, shape.k, shape.ldb, left + y, start + x);
  };

  Sum<T> sum = 0;
  fetch(0);
  for (int start = 0, buffer = 0; start < shape.k; start += kTile, buffer ^= 1) {
    a_tiles[buffer][y][x] = a_next;
    b_tiles[buffer][y][x] = b_next;
    __syncthreads();
    fetch(start + kTile);  // nothing waits for these loads until the next trip
    for (int i = 0; i < kTile; ++i) sum += a_tiles[buffer][y][i] * b_tiles[buffer][x][i];
  }
  store_if_inside(c, shape, top + y, left + x, sum);
}

template <class T>
void launch_double_buffered(const Gemm<T>& gemm) {
  gemm.run(gemm_double_buffered<T>, kTile, {kTile, kTile});
}

template void launch_double_buffered(const Gemm<float>&);
template void launch_double_buffered(const Gemm<int8_t>&);

}  // namespace tilekit::gpu
