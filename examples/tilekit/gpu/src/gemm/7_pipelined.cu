// Step 7: two pipelines. Tiles go from global to shared memory asynchronously, three stages ahead. Fragments
// go from there to registers one slice ahead. So the matrix cores have work while both loads are in flight.
#ifdef __HIP__
#include "gemm/hip/async_copy.cuh"
#else
#include "gemm/cuda/async_copy.cuh"
#endif

namespace tilekit::gpu {

constexpr int kStages = 3;  // 48 KiB, the most that needs no opting in on CUDA
constexpr int kBand = 8;

// Blocks start row by row. Walking down the columns of a band of rows instead, those that run together share
// more of a and b in L2.
__device__ inline Extent tile_of_block() {
  const int band_top = blockIdx.y / kBand * kBand,
            height = min(kBand, static_cast<int>(gridDim.y) - band_top);
  const int index = (blockIdx.y - band_top) * gridDim.x + blockIdx.x;
  return {index / height, band_top + index % height};
}

// For a tile that the end of k cuts short, or whose rows are not aligned.
template <class T>
__device__ __forceinline__ void gather(Stage& stage, const Panel<T>& a, const Panel<T>& b, int start) {
#pragma unroll 1
  for (int i = threadIdx.x; i < kTile * SwizzledTile::kChunks; i += kThreads) {
    const int row = i / SwizzledTile::kChunks, chunk = i % SwizzledTile::kChunks;
    stage.a.put(row, chunk, a.gather(row, start + chunk * kChunkItems<T>));
    stage.b.put(row, chunk, b.gather(row, start + chunk * kChunkItems<T>));
  }
}

// Waits for a tile that up to kNewer others have followed. Near the end fewer have, so it waits for them all.
template <int kNewer>
__device__ void wait_for_tile(int tile, int async_tiles) {
  if (tile + kNewer < async_tiles) {
    wait_for_copies<kNewer>();
  } else {
    wait_for_copies<0>();
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    gemm_pipelined(const T* __restrict__ a, const T* __restrict__ b, Sum<T>* __restrict__ c, Shape shape) {
  constexpr int kDepth = kStageDepth<T>;
  __shared__ Stage stages[kStages];
  const Extent place = tile_of_block();
  const int top = place.y * kTile, left = place.x * kTile;
  const Panel a_panel(a, shape.m, shape.k, shape.lda, top), b_panel(b, shape.n, shape.k, shape.ldb, left);
  const int tiles = (shape.k + kDepth - 1) / kDepth;
  const int async_tiles = min(a_panel.aligned_columns(), b_panel.aligned_columns()) / kDepth;

  const auto fetch = [&](int tile, Stage& stage) {
    if (tile < async_tiles) {
      copy_async(stage, a_panel, b_panel, tile * kDepth);
    } else if (tile < tiles) {
      gather(stage, a_panel, b_panel, tile * kDepth);
    }
  };

  WarpTile<T> sums;
  if (tiles > 0) {
#pragma unroll 1
    for (int tile = 0; tile < kStages; ++tile) fetch(tile, stages[tile]);
    wait_for_tile<kStages - 1>(0, async_tiles);
    __syncthreads();
    int stage = 0;
    auto first = WarpTile<T>::read(stages[stage], 0);

    for (int next = 1; next < tiles; ++next) {
      const auto second = WarpTile<T>::read(stages[stage], 1);
      sums.multiply(first);
      // One barrier says two things: the next tile has landed, and everyone has this one in registers.
      wait_for_tile<kStages - 2>(next, async_tiles);
      __syncthreads();
      fetch(next + kStages - 1, stages[stage]);
      stage = stage + 1 == kStages ? 0 : stage + 1;
      first = WarpTile<T>::read(stages[stage], 0);
      sums.multiply(second);
    }
    sums.multiply(first);
    sums.multiply(WarpTile<T>::read(stages[stage], 1));
  }
  sums.store(c, shape, top, left);
}

template <class T>
void launch_pipelined(const Gemm<T>& gemm) {
  gemm.run(gemm_pipelined<T>, kTile, {kThreads});
}

template void launch_pipelined(const Gemm<Half>&);
template void launch_pipelined(const Gemm<int8_t>&);

}  // namespace tilekit::gpu
