// Step 4: a thread keeps 8 × 8 sums in registers, so each word that it reads from shared memory is used 8
// times. A word is one float, or four INT8s, which one instruction multiplies and adds.
#include "gemm/edges.cuh"
#include "gemm/panel.cuh"

namespace tilekit::gpu {

constexpr int kThreads = 256;
constexpr int kChunks = 2, kWords = 4 * kChunks;  // a tile's extent along k

// Stored with k outermost, so that one load gets the same word of four rows. The extra chunk keeps the two
// threads that store one row out of each other's banks.
struct TransposedTile {
  Chunk rows[kWords][kTile / 4 + 1];

  __device__ void put(int row, int chunk, const Chunk& value) {
#pragma unroll
    for (int i = 0; i < 4; ++i) rows[4 * chunk + i][row / 4].word[row % 4] = value.word[i];
  }
};

__device__ inline void multiply_add(uint32_t a, uint32_t b, float& sum) {
  sum += bits_as<float>(a) * bits_as<float>(b);
}

__device__ inline void multiply_add(uint32_t a, uint32_t b, int32_t& sum) {
#ifdef __HIP__
  sum = __builtin_amdgcn_sdot4(a, b, sum, /*clamp=*/false);
#else
  sum = __dp4a(static_cast<int>(a), static_cast<int>(b), sum);
#endif
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    gemm_register_tiled(const T* __restrict__ a, const T* __restrict__ b, Sum<T>* __restrict__ c,
                        Shape shape) {
  constexpr int kDepth = kChunks * kChunkItems<T>;
  __shared__ TransposedTile a_tiles[2], b_tiles[2];
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
  const Panel a_panel(a, shape.m, shape.k, shape.lda, top), b_panel(b, shape.n, shape.k, shape.ldb, left);

  // A thread's rows are two groups of four, half a tile apart, and so are its columns. Then neighbouring
  // threads read neighbouring chunks.
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  Sum<T> sums[8][8] = {};

  Prefetch<kChunks, kThreads> a_next, b_next;
  a_next.load(a_panel, 0);
  b_next.load(b_panel, 0);
  for (int start = 0, buffer = 0; start < shape.k; start += kDepth, buffer ^= 1) {
    a_next.store(a_tiles[buffer]);
    b_next.store(b_tiles[buffer]);
    __syncthreads();
    a_next.load(a_panel, start + kDepth);
    b_next.load(b_panel, start + kDepth);
#pragma unroll 2
    for (int word = 0; word < kWords; ++word) {
      const Chunk rows[] = {a_tiles[buffer].rows[word][y], a_tiles[buffer].rows[word][y + 16]};
      const Chunk columns[] = {b_tiles[buffer].rows[word][x], b_tiles[buffer].rows[word][x + 16]};
#pragma unroll
      for (int i = 0; i < 8; ++i) {
#pragma unroll
        for (int j = 0; j < 8; ++j) {
          multiply_add(rows[i / 4].word[i % 4], columns[j / 4].word[j % 4], sums[i][j]);
        }
      }
    }
  }

  const auto place = [](int thread, int i) { return i / 4 * (kTile / 2) + 4 * thread + i % 4; };
#pragma unroll
  for (int i = 0; i < 8; ++i) {
#pragma unroll
    for (int j = 0; j < 8; ++j) store_if_inside(c, shape, top + place(y, i), left + place(x, j), sums[i][j]);
  }
}

template <class T>
void launch_register_tiled(const Gemm<T>& gemm) {
  gemm.run(gemm_register_tiled<T>, kTile, {kThreads});
}

template void launch_register_tiled(const Gemm<float>&);
template void launch_register_tiled(const Gemm<int8_t>&);

}  // namespace tilekit::gpu
