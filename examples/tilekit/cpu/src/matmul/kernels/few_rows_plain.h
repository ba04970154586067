// A few rows of A times a plain B. Packing would cost more than the product, so B is read once, as it
// lies: a few of its rows are held in registers, and added to the sums of every row of A.
#pragma once

#include "core/scratch.h"
#include "matmul/kernels/finish.h"
#include "matmul/kernels/tile.h"

namespace tilekit::TILEKIT_ISA {

// The sums of each panel lie together, so that a pass over B goes through them in order.
inline SumsView panel_sums(std::byte* sums, size_t rows, size_t column) {
  return {sums + column * rows * 4, kTileColumns};
}

// Adds kSteps steps of one panel to its sums, which are two vectors for each row.
template <class F, size_t kSteps>
[[gnu::always_inline]] inline void add_steps(const Words (&b)[kSteps][2], const std::uint32_t* a,
                                             size_t a_stride, size_t rows, SumsView sums) {
  using Sums = typename F::Sums;
  for (size_t row = 0; row < rows; ++row) {
    Sums left = load_as<Sums>(sums.at(row, 0)), right = load_as<Sums>(sums.at(row, kLanes));
    TILEKIT_UNROLL
    for (size_t step = 0; step < kSteps; ++step) {
      const Words word = broadcast_word(a[row * a_stride + step]);
      left = F::accumulate(left, word, b[step][0]);
      right = F::accumulate(right, word, b[step][1]);
    }
    store_as(sums.at(row, 0), left);
    store_as(sums.at(row, kLanes), right);
  }
}

// Adds the first `depth` rows of b, which fill kSteps steps or a part of one, across `columns`.
template <class F, size_t kSteps>
[[gnu::noinline]] void add_rows_of_b(const typename F::Element* b, size_t ldb, size_t depth, size_t columns,
                                     const std::uint32_t* a, size_t a_stride, size_t rows, std::byte* sums) {
  for (size_t column = 0; column < columns; column += kTileColumns) {
    Words held[kSteps][2];
    TILEKIT_UNROLL
    for (size_t i = 0; i < kSteps; ++i) {
      const auto* from = b + i * F::kDepth * ldb + column;
      const Step<F> step =
          kSteps > 1 ? load_step<F>(from, ldb) : load_partial_step<F>(from, ldb, depth, columns - column);
      held[i][0] = F::to_words(step.left);
      held[i][1] = F::to_words(step.right);
    }
    add_steps<F>(held, a, a_stride, rows, panel_sums(sums, rows, column));
  }
}

template <class F>
void multiply_few_rows_plain(const Gemm& gemm, Block block) {
  using Element = typename F::Element;
  // Rows of B are often a multiple of 4096 bytes apart, and more than a few would evict one another.
  constexpr size_t kHeldSteps = F::kDepth == 1 ? 4 : 2, kHeldRows = kHeldSteps * F::kDepth;
  const size_t k = gemm.b.k, ldb = gemm.b.stride;
  const size_t a_stride = round_up(divide_up(k, F::kDepth), kLanes) + kLanes;
  const size_t fitting = cache_sizes().level2 / 4 / (block.rows * 4) / kTileColumns * kTileColumns;
  const size_t width = std::min(fitting, round_up(block.columns, kTileColumns));
  const Scratch words(block.rows * a_stride * 4), own_sums(block.rows * width * 4);
  const auto sums = [&](size_t column) { return panel_sums(own_sums.as<std::byte>(), block.rows, column); };

  std::uint32_t start[kFewRows];
  for (size_t row = 0; row < block.rows; ++row) {
    const auto* a = static_cast<const Element*>(gemm.a.data) + (block.row + row) * gemm.lda;
    start[row] = load_row<F>(a, k, words.as<std::uint32_t>() + row * a_stride);
  }

  for (size_t column = 0; column < block.columns; column += width) {
    const size_t columns = std::min(width, block.columns - column);
    const size_t whole = columns / kTileColumns * kTileColumns;
    for (size_t i = 0; i < block.rows * width / kLanes; ++i)
      own_sums.as<Words>()[i] = broadcast_word(start[i / 2 % block.rows]);
    const auto add = [&](auto adder, size_t at, size_t first, size_t count) {
      adder(static_cast<const Element*>(gemm.b.data) + at * ldb + block.column + column + first, ldb, k - at,
            count, words.as<std::uint32_t>() + at / F::kDepth, a_stride, block.rows, sums(first).data);
    };
    const size_t held = whole ? k / kHeldRows * kHeldRows : 0;
    for (size_t at = 0; at < held; at += kHeldRows) add(add_rows_of_b<F, kHeldSteps>, at, 0, whole);
    for (size_t at = whole < columns ? 0 : held; at < k; at += F::kDepth) {
      const size_t done = at < held ? whole : 0;
      add(add_rows_of_b<F, 1>, at, done, columns - done);
    }
    for (size_t at = 0; at < columns; at += kTileColumns) {
      const Block done = {block.row, block.rows, block.column + column + at,
                          std::min(kTileColumns, columns - at)};
      finish<typename F::Sums>(gemm, done, sums(at).data, kTileColumns);
    }
  }
}

}  // namespace tilekit::TILEKIT_ISA
