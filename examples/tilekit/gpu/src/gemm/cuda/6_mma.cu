// Step 6 for CUDA: the instructions beneath WMMA. ldmatrix takes an address for each row, so shared memory
// can be swizzled. mma.sync says which lane holds which sum, so sums go straight from registers to c.
#include "gemm/cuda/warp_tile.cuh"

namespace tilekit::gpu {

template <class T>
__global__ void __launch_bounds__(kThreads)
    gemm_mma(const T* __restrict__ a, const T* __restrict__ b, Sum<T>* __restrict__ c, Shape shape) {
  __shared__ Stage stages[2];
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
  const Panel a_panel(a, shape.m, shape.k, shape.lda, top), b_panel(b, shape.n, shape.k, shape.ldb, left);

  WarpTile<T> sums;
  Prefetch<SwizzledTile::kChunks, kThreads> a_next, b_next;
  a_next.load(a_panel, 0);
  b_next.load(b_panel, 0);
  for (int start = 0, buffer = 0; start < shape.k; start += kStageDepth<T>, buffer ^= 1) {
    a_next.store(stages[buffer].a);
    b_next.store(stages[buffer].b);
    __syncthreads();
    a_next.load(a_panel, start + kStageDepth<T>);
    b_next.load(b_panel, start + kStageDepth<T>);
    sums.multiply(WarpTile<T>::read(stages[buffer], 0));
    sums.multiply(WarpTile<T>::read(stages[buffer], 1));
  }
  sums.store(c, shape, top, left);
}

template <class T>
void launch_assembly(const Gemm<T>& gemm) {
  gemm.run(gemm_mma<T>, kTile, {kThreads});
}

template void launch_assembly(const Gemm<Half>&);
template void launch_assembly(const Gemm<int8_t>&);

}  // namespace tilekit::gpu
