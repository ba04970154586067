// The general matmul. A block of B is packed to stay in the second-level cache. Strips of A pass over it,
// each staying in the first-level cache while it meets every panel. A thread packs its own blocks, so
// threads never wait for one another.
#pragma once

#include "core/scratch.h"
#include "matmul/kernels/finish.h"
#include "matmul/kernels/tile.h"

namespace tilekit::TILEKIT_ISA {

// The size of the fewest equal parts of `size` that are at most about `most`, as a multiple of `multiple`.
constexpr size_t even_part(size_t size, size_t most, size_t multiple) {
  return size <= most ? round_up(size, multiple) : round_up(divide_up(size, divide_up(size, most)), multiple);
}

// How much of k a block covers. A strip should survive the passage of a panel through the cache.
template <class F>
size_t block_depth(size_t k) {
  const size_t fitting = cache_sizes().level1 * 3 / 4 / (kTileRows * 4 + sizeof(Step<F>));
  const size_t steps = std::clamp<size_t>(fitting, 256, kMostSteps) / kLanes * kLanes;
  return even_part(std::max<size_t>(k, 1), TUNE("KC", steps) * F::kDepth, kPacketSize<F>);
}

template <class F>
size_t block_columns(size_t k) {
  const size_t panel_bytes = block_depth<F>(k) / F::kDepth * sizeof(Step<F>);
  return std::clamp<size_t>(TUNE("L2", cache_sizes().level2 / 2) / panel_bytes, 1, 1024 / kTileColumns) * kTileColumns;
}

// Packed weights are the blocks of every column for the first part of k, then those for the next.
template <class F>
size_t packed_offset(const Weights& b, Block block) {
  return block.row / F::kDepth * divide_up(b.n, kTileColumns) + block.column / kTileColumns * divide_up(block.rows, F::kDepth);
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

// Multiplies the rows of `block` with a packed block of B, which covers `depth` of k from `at` on.
template <class F>
void multiply_strips(const Gemm& gemm, Block block, size_t at, size_t depth, const Step<F>* panels, SumsView sums,
                     Lookahead lookahead) {
  using Element = typename F::Element;
  const size_t steps = divide_up(depth, F::kDepth);
  const bool add = at > 0;
  Strip strip;
  Words spare[kTileRows][2] = {};  // stands in for a tile that reaches over the edge of C
  const SumsView edge = {reinterpret_cast<std::byte*>(spare), kTileColumns};

  for (size_t row = 0; row < block.rows; row += kTileRows) {
    const size_t rows = std::min(kTileRows, block.rows - row);
    const Element* a = static_cast<const Element*>(gemm.a.data) + (block.row + row) * gemm.lda + at;
    load_strip<F>(a, gemm.lda, rows, depth, strip);
    const auto tile = tile_for<F>(rows);

    for (size_t panel = 0, column = 0; column < block.columns; ++panel, column += kTileColumns) {
      const size_t columns = std::min(kTileColumns, block.columns - column);
      const SumsView out = sums.from(row, column);
      // While nothing else is to be fetched, each tile fetches one row of the next strip.
      const auto next_row = reinterpret_cast<std::uintptr_t>(a) + (kTileRows + panel % kTileRows) * gemm.lda * sizeof(Element);
      const Lookahead ahead = lookahead.address ? lookahead : Lookahead{next_row, F::kDepth * sizeof(Element)};
      lookahead.address += steps * lookahead.bytes_per_step;
      if (columns == kTileColumns && rows == tile_height(rows)) {
        tile(strip, panels + panel * steps, steps, out, add, ahead);
      } else {
        if (add) copy_sums(out, edge, rows, columns);
        tile(strip, panels + panel * steps, steps, edge, add, ahead);
        copy_sums(edge, out, rows, columns);
      }
    }
    if (at + depth == gemm.b.k) {
      finish<typename F::Sums>(gemm, {block.row + row, rows, block.column, block.columns}, sums.at(row, 0), sums.stride);
    }
  }
}

template <class F>
void multiply_block(const Gemm& gemm, Block block) {
  const Weights& b = gemm.b;
  const size_t depth = block_depth<F>(b.k);
  const bool packed = b.layout == Layout::packed;
  const bool sums_fit_in_c = size_of(gemm.c.type) == 4;
  const Scratch own_panels(packed ? 1 : packed_bytes<F>(depth, block.columns));
  const Scratch own_sums(sums_fit_in_c ? 1 : block.rows * block.columns * 4);
  const SumsView sums = sums_fit_in_c ? SumsView{address_in_c(gemm, block.row, block.column), gemm.ldc}
                                      : SumsView{own_sums.as<std::byte>(), block.columns};

  for (size_t at = 0; at < b.k; at += depth) {
    const Block of_b = {at, std::min(depth, b.k - at), block.column, block.columns};
    const Step<F>* panels = own_panels.as<Step<F>>();
    Lookahead lookahead;
    if (!packed) {
      pack_block<F>(b, of_b, own_panels.as<Step<F>>());
    } else {
      const auto* weights = static_cast<const Step<F>*>(b.data);
      panels = weights + packed_offset<F>(b, of_b);
      if (block.rows <= TUNE("LA", 64) && block.rows > TUNE("LB", 0) && at + depth < b.k) {
        const Block next = {at + depth, std::min(depth, b.k - at - depth), block.column, block.columns};
        lookahead = {reinterpret_cast<std::uintptr_t>(weights + packed_offset<F>(b, next)),
                     divide_up(sizeof(Step<F>), divide_up(block.rows, kTileRows))};
      }
    }
    multiply_strips<F>(gemm, block, at, of_b.rows, panels, sums, lookahead);
  }
}

template <class F>
void multiply_blocked(const Gemm& gemm, Block whole) {
  constexpr size_t kMostRows = 2048;  // bounds the sums that are kept outside C
  size_t most_columns = block_columns<F>(gemm.b.k);
  if (whole.rows <= 64 && gemm.b.layout == Layout::packed) most_columns = round_up(most_columns / TUNE("DIV", 2), kTileColumns);
  const size_t rows = even_part(whole.rows, kMostRows, kTileRows);
  const size_t columns = even_part(whole.columns, most_columns, kTileColumns);
  for (size_t row = 0; row < whole.rows; row += rows) {
    for (size_t column = 0; column < whole.columns; column += columns) {
      multiply_block<F>(gemm, {whole.row + row, std::min(rows, whole.rows - row), whole.column + column,
                               std::min(columns, whole.columns - column)});
    }
  }
}

}  // namespace tilekit::TILEKIT_ISA
