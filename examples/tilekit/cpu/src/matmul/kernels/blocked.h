// The general matmul. A block of B is packed to stay in the second-level cache. Strips of A pass over it,
// each staying in the first-level cache while it meets every panel. A thread packs its own blocks, so
// threads never wait for one another.
#pragma once

#include "core/scratch.h"
#include "matmul/kernels/blocks.h"
#include "matmul/kernels/finish.h"

namespace tilekit::TILEKIT_ISA {

// With so few rows, packed weights come from memory hardly faster than they are used. Then each block is
// fetched while the one before it is multiplied, and the cache has to hold both.
inline bool streams_weights(const Gemm& gemm) { return gemm.b.layout == Layout::packed && gemm.m <= 64; }

// Runs a strip across the panels of a block.
template <class F>
void multiply_strip(const Strip& strip, Block block, const Step<F>* panels, size_t steps, SumsView sums,
                    bool add, auto next_lookahead) {
  size_t column = 0;
  for (; block.rows == 1 && column + kRowPanels * kTileColumns <= block.columns;
       column += kRowPanels * kTileColumns) {
    multiply_tile<F, 1, kRowPanels>(strip, panels + column / kTileColumns * steps, steps,
                                    sums.from(0, column), add, {});
  }

  const auto tile = tile_for<F>(block.rows);
  for (; column < block.columns; column += kTileColumns) {
    const Step<F>* panel = panels + column / kTileColumns * steps;
    const size_t columns = std::min(kTileColumns, block.columns - column);
    const SumsView out = sums.from(0, column);
    if (columns == kTileColumns && block.rows == tile_height(block.rows)) {
      tile(strip, panel, steps, out, add, next_lookahead());
      continue;
    }
    Words spare[kTileRows][2];  // stands in for a tile that reaches over the edge of C
    const SumsView edge = {reinterpret_cast<std::byte*>(spare), kTileColumns};
    tile(strip, panel, steps, edge, false, next_lookahead());
    copy_sums<typename F::Sums>(edge, out, block.rows, columns, add);
  }
}

// Multiplies the rows of `block` with the packed block `of_b`. If another is `upcoming`, that is fetched
// meanwhile, and otherwise each tile fetches a row of the next strip.
template <class F>
void multiply_strips(const Gemm& gemm, Block block, Block of_b, const Step<F>* panels,
                     const Step<F>* upcoming, SumsView sums) {
  using Element = typename F::Element;
  const size_t steps = divide_up(of_b.rows, F::kDepth);
  const size_t pace = divide_up(sizeof(Step<F>), divide_up(block.rows, kTileRows));
  size_t tiles = 0;
  Strip strip;
  for (size_t row = 0; row < block.rows; row += kTileRows) {
    const Block rows = {block.row + row, std::min(kTileRows, block.rows - row), block.column, block.columns};
    const Element* a = static_cast<const Element*>(gemm.a.data) + rows.row * gemm.lda + of_b.row;
    load_strip<F>(a, gemm.lda, rows.rows, of_b.rows, strip);
    multiply_strip<F>(strip, rows, panels, steps, sums.from(row, 0), of_b.row > 0, [&]() -> Lookahead {
      const size_t tile = tiles++;
      if (upcoming) return {address_of(upcoming) + tile * steps * pace, pace};
      return {address_of(a) + (kTileRows + tile % kTileRows) * gemm.lda * sizeof(Element),
              F::kDepth * sizeof(Element)};
    });
    if (of_b.row + of_b.rows == gemm.b.k) finish<typename F::Sums>(gemm, rows, sums.at(row, 0), sums.stride);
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

  const auto part_of_b = [&](size_t at) {
    return Block{at, std::min(depth, b.k - at), block.column, block.columns};
  };
  const auto in_weights = [&](size_t at) {
    return static_cast<const Step<F>*>(b.data) + packed_offset<F>(b, part_of_b(at));
  };
  for (size_t at = 0; at < b.k; at += depth) {
    if (!packed) pack_block<F>(b, part_of_b(at), own_panels.as<Step<F>>());
    const Step<F>* panels = packed ? in_weights(at) : own_panels.as<Step<F>>();
    const Step<F>* upcoming = streams_weights(gemm) && at + depth < b.k ? in_weights(at + depth) : nullptr;
    multiply_strips<F>(gemm, block, part_of_b(at), panels, upcoming, sums);
  }
}

template <class F>
void multiply_blocked(const Gemm& gemm, Block whole) {
  constexpr size_t kMostRows = 2048;  // bounds the sums that are kept outside C
  const size_t most_columns = block_columns<F>(gemm.b.k) / (streams_weights(gemm) ? 2 : 1);
  const size_t rows = even_part(whole.rows, kMostRows, kTileRows);
  const size_t columns = even_part(whole.columns, most_columns, kRowPanels * kTileColumns);
  for (size_t row = 0; row < whole.rows; row += rows) {
    for (size_t column = 0; column < whole.columns; column += columns) {
      multiply_block<F>(gemm, {whole.row + row, std::min(rows, whole.rows - row), whole.column + column,
                               std::min(columns, whole.columns - column)});
    }
  }
}

}  // namespace tilekit::TILEKIT_ISA
