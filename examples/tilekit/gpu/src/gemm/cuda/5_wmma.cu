// Step 5 for CUDA: a warp multiplies 16 × 16 fragments on the tensor cores, through the WMMA API.
#include <mma.h>

#include <type_traits>

#include "gemm/edges.cuh"
#include "gemm/panel.cuh"

namespace tilekit::gpu {

namespace wmma = nvcuda::wmma;

constexpr int kSide = 16;               // of a fragment
constexpr int kThreads = 256;           // 2 × 4 warps,
constexpr int kRows = 4, kColumns = 2;  // each with this many fragments of c
constexpr int kChunks = 4;              // a tile's extent along k

template <class T>
using Item = std::conditional_t<std::is_same_v<T, Half>, __half, T>;

// A tile, cut along k into slices as wide as a fragment. So each fragment is contiguous and aligned.
template <class T>
struct alignas(32) SlicedTile {
  static constexpr int kWidth = kSide / kChunkItems<T>, kSlices = kChunks / kWidth;
  Chunk slices[kSlices][kTile][kWidth];

  __device__ void put(int row, int chunk, const Chunk& value) {
    slices[chunk / kWidth][row][chunk % kWidth] = value;
  }

  template <class Fragment>
  __device__ void load(Fragment& fragment, int slice, int row) const {
    wmma::load_matrix_sync(fragment, reinterpret_cast<const Item<T>*>(slices[slice][row]), kSide);
  }
};

template <class S>
using Accumulator = wmma::fragment<wmma::accumulator, kSide, kSide, kSide, S>;

// WMMA hides which thread holds which sum, and stores only whole fragments. So each is staged.
template <class S>
__device__ void store_fragment(S* c, const Shape& shape, int top, int left, const Accumulator<S>& sums) {
  __shared__ __align__(32) S staging[kThreads / kWarpSize][kSide * kSide];
  S* mine = staging[warp_index()];
  wmma::store_matrix_sync(mine, sums, kSide, wmma::mem_row_major);
  __syncwarp();  // the fragment is whole
#pragma unroll 1
  for (int i = lane_index(); i < kSide * kSide; i += kWarpSize) {
    store_if_inside(c, shape, top + i / kSide, left + i % kSide, mine[i]);
  }
  __syncwarp();  // and the next may take its place
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    gemm_wmma(const T* __restrict__ a, const T* __restrict__ b, Sum<T>* __restrict__ c, Shape shape) {
  constexpr int kDepth = kChunks * kChunkItems<T>;
  __shared__ SlicedTile<T> a_tiles[2], b_tiles[2];
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
  const Panel a_panel(a, shape.m, shape.k, shape.lda, top), b_panel(b, shape.n, shape.k, shape.ldb, left);
  const auto row = [](int i) { return (warp_index() / 4 * kRows + i) * kSide; };
  const auto column = [](int j) { return (warp_index() % 4 * kColumns + j) * kSide; };

  Accumulator<Sum<T>> sums[kRows * kColumns];
#pragma unroll
  for (auto& fragment : sums) wmma::fill_fragment(fragment, 0);

  Prefetch<kChunks, kThreads> a_next, b_next;
  a_next.load(a_panel, 0);
  b_next.load(b_panel, 0);
  for (int start = 0, buffer = 0; start < shape.k; start += kDepth, buffer ^= 1) {
    a_next.store(a_tiles[buffer]);
    b_next.store(b_tiles[buffer]);
    __syncthreads();
    a_next.load(a_panel, start + kDepth);
    b_next.load(b_panel, start + kDepth);
#pragma unroll
    for (int slice = 0; slice < SlicedTile<T>::kSlices; ++slice) {
      wmma::fragment<wmma::matrix_b, kSide, kSide, kSide, Item<T>, wmma::col_major> b_parts[kColumns];
#pragma unroll
      for (int j = 0; j < kColumns; ++j) b_tiles[buffer].load(b_parts[j], slice, column(j));
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        wmma::fragment<wmma::matrix_a, kSide, kSide, kSide, Item<T>, wmma::row_major> a_part;
        a_tiles[buffer].load(a_part, slice, row(i));
#pragma unroll
        for (int j = 0; j < kColumns; ++j) {
          wmma::mma_sync(sums[i * kColumns + j], a_part, b_parts[j], sums[i * kColumns + j]);
        }
      }
    }
  }

#pragma unroll
  for (int i = 0; i < kRows * kColumns; ++i) {
    store_fragment(c, shape, top + row(i / kColumns), left + column(i % kColumns), sums[i]);
  }
}

template <class T>
void launch_matrix_cores(const Gemm<T>& gemm) {
  gemm.run(gemm_wmma<T>, kTile, {kThreads});
}

template void launch_matrix_cores(const Gemm<Half>&);
template void launch_matrix_cores(const Gemm<int8_t>&);

}  // namespace tilekit::gpu
