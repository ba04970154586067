// How steps 4 to 7 read a and b: in chunks of 16 bytes, whatever the type of the items.
#pragma once

#include "device.cuh"

namespace tilekit::gpu {

constexpr int kTile = 128;  // the side of a block's tile of c

struct alignas(16) Chunk {
  uint32_t word[4];
};

template <class T>
constexpr int kChunkItems = sizeof(Chunk) / sizeof(T);

// The kTile rows of a, or of b, that one block multiplies.
template <class T>
class Panel {
 public:
  __device__ Panel(const T* matrix, int rows, int k, int stride, int top)
      : first_(row_of(matrix, top, stride)), last_row_(rows - 1 - top), k_(k), stride_(stride) {}

  __device__ int k() const { return k_; }

  // Rows past the edge repeat the last one. Their sums are never stored, so no load needs a guard.
  __device__ const T* row(int index) const { return row_of(first_, min(index, last_row_), stride_); }

  // How many columns can be loaded as whole chunks.
  __device__ int aligned_columns() const {
    return is_aligned(first_) && stride_ % kChunkItems<T> == 0 ? k_ : 0;
  }

  __device__ Chunk load(int index, int column) const {
    return *reinterpret_cast<const Chunk*>(row(index) + column);
  }

  // The same item by item, at any alignment. Past the end of the row it loads the last item again, and masks
  // that out afterwards. So there is no branch, and all the loads are in flight together.
  __device__ Chunk gather(int index, int column) const {
    T items[kChunkItems<T>];
#pragma unroll
    for (int i = 0; i < kChunkItems<T>; ++i) items[i] = row(index)[min(column + i, k_ - 1)];

    auto chunk = bits_as<Chunk>(items);
    int bits_inside = min(k_ - column, kChunkItems<T>) * 8 * int{sizeof(T)};
#pragma unroll
    for (uint32_t& word : chunk.word) {
      word &= bits_inside >= 32 ? ~0u : bits_inside > 0 ? (1u << bits_inside) - 1 : 0;
      bits_inside -= 32;
    }
    return chunk;
  }

 private:
  const T* first_;
  int last_row_, k_, stride_;
};

// A thread's share of a panel's next tile, kChunks wide, on its way through registers to shared memory.
// Neighbouring threads take neighbouring chunks.
template <int kChunks, int kThreads>
class Prefetch {
 public:
  // Past the end of the panel this does nothing.
  template <class T>
  __device__ __forceinline__ void load(const Panel<T>& panel, int start) {
    const int column = start + chunk() * kChunkItems<T>;
    if (start + kChunks * kChunkItems<T> <= panel.aligned_columns()) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) held_[i] = panel.load(row(i), column);
    } else if (start < panel.k()) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) held_[i] = panel.gather(row(i), column);
    }
  }

  template <class Tile>
  __device__ __forceinline__ void store(Tile& tile) const {
#pragma unroll
    for (int i = 0; i < kCount; ++i) tile.put(row(i), chunk(), held_[i]);
  }

 private:
  static constexpr int kCount = kTile * kChunks / kThreads;
  __device__ static int row(int i) { return (i * kThreads + threadIdx.x) / kChunks; }
  __device__ static int chunk() { return threadIdx.x % kChunks; }

  Chunk held_[kCount] = {};
};

}  // namespace tilekit::gpu
