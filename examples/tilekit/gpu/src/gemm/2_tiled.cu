// Step 2: the block copies a tile of a and one of b to shared memory, where each item is read 16 times.
#include "gemm/edges.cuh"

namespace tilekit::gpu {

constexpr int kTile = 16, kThreads = kTile * kTile;

template <class T>
__global__ void __launch_bounds__(kThreads)
    gemm_tiled(const T* __restrict__ a, const T* __restrict__ b, Sum<T>* __restrict__ c, Shape shape) {
  // Neighbouring threads read down a column of b's tile. The extra column spreads it over the banks.
  __shared__ Sum<T> a_tile[kTile][kTile], b_tile[kTile][kTile + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;

  Sum<T> sum = 0;
  for (int start = 0; start < shape.k; start += kTile) {
    a_tile[y][x] = load_or_zero(a, shape.m, shape.k, shape.lda, top + y, start + x);
    b_tile[y][x] = load_or_zero(b, shape.n, shape.k, shape.ldb, left + y, start + x);
    __syncthreads();  // the tiles are whole
    for (int i = 0; i < kTile; ++i) sum += a_tile[y][i] * b_tile[x][i];
    __syncthreads();  // and no one needs them any more
  }
  store_if_inside(c, shape, top + y, left + x, sum);
}

template <class T>
void launch_tiled(const Gemm<T>& gemm) {
  gemm.run(gemm_tiled<T>, kTile, {kTile, kTile});
}

template void launch_tiled(const Gemm<float>&);
template void launch_tiled(const Gemm<int8_t>&);

}  // namespace tilekit::gpu
