// The size of a block of B, from the sizes of the caches, and the order of the blocks in packed weights.
#pragma once

#include "matmul/kernels/tile.h"

namespace tilekit::TILEKIT_ISA {

// A single row takes this many panels at once: it has few sums to hide latency behind, and several
// streams read memory faster than one.
inline constexpr size_t kRowPanels = 4;

// The size of the fewest equal parts of `size` that are at most about `most`, as a multiple of `multiple`.
constexpr size_t even_part(size_t size, size_t most, size_t multiple) {
  return size <= most ? round_up(size, multiple) : round_up(divide_up(size, divide_up(size, most)), multiple);
}

// How much of k a block covers. A strip should survive the passage of a panel through the cache.
template <class F>
size_t block_depth(size_t k) {
  const size_t fitting = cache_sizes().level1 * 7 / 8 / (kTileRows * 4 + sizeof(Step<F>));
  const size_t steps = std::clamp<size_t>(fitting, 128, kMostSteps) / kLanes * kLanes;
  return even_part(std::max<size_t>(k, 1), steps * F::kDepth, kPacketSize<F>);
}

// How many columns a block covers. It takes half of the cache, and leaves the rest to A and C.
template <class F>
size_t block_columns(size_t k) {
  const size_t panel_bytes = block_depth<F>(k) / F::kDepth * sizeof(Step<F>);
  const size_t panels =
      std::clamp<size_t>(cache_sizes().level2 / 2 / panel_bytes, kRowPanels, 1024 / kTileColumns);
  return panels / kRowPanels * kRowPanels * kTileColumns;
}

// Packed weights are the blocks of every column for the first part of k, then those for the next.
template <class F>
size_t packed_offset(const Weights& b, Block block) {
  return block.row / F::kDepth * divide_up(b.n, kTileColumns) +
         block.column / kTileColumns * divide_up(block.rows, F::kDepth);
}

template <class F>
size_t packed_bytes(size_t k, size_t n) {
  return divide_up(k, F::kDepth) * divide_up(n, kTileColumns) * sizeof(Step<F>);
}

template <class F>
void pack_weights(const Weights& b, size_t column, size_t columns, void* packed) {
  const size_t depth = block_depth<F>(b.k);
  for (size_t at = 0; at < b.k; at += depth) {
    const Block block = {at, std::min(depth, b.k - at), column, columns};
    pack_block<F>(b, block, static_cast<Step<F>*>(packed) + packed_offset<F>(b, block));
  }
}

}  // namespace tilekit::TILEKIT_ISA
