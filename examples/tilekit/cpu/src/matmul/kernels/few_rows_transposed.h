// A few rows of A times a transposed B. Each element of C is the dot product of two rows as they lie in
// memory, so the vectors run along k, and their lanes are added up at the end.
#pragma once

#include "core/scratch.h"
#include "matmul/kernels/finish.h"
#include "matmul/kernels/format.h"

namespace tilekit::TILEKIT_ISA {

inline constexpr size_t kDotRows = 4;

// Where a product and its addition are two instructions, the product needs a register too.
template <class F>
inline constexpr size_t kDotColumns = kRegisters == 32 ? 5
                                      : F::kDepth == 2 ? 2
                                                       : 3;

template <class F>
using Sum = decltype(reduce_sum(typename F::Sums{}));

// Adds the dot products of kRows rows of words with kDotColumns rows of B, from `begin` to `end` of k.
template <class F, size_t kRows>
[[gnu::noinline]] void add_dots(const std::uint32_t* a, size_t a_stride, const typename F::Element* const* b,
                                size_t begin, size_t end, Sum<F>* out, size_t out_stride,
                                Lookahead& lookahead) {
  constexpr size_t kColumns = kDotColumns<F>;
  typename F::Sums sums[kRows][kColumns] = {};
  Lookahead ahead = lookahead;
  const auto add = [&](size_t at, size_t count) __attribute__((always_inline)) {
    Words b_words[kColumns];
    TILEKIT_UNROLL
    for (size_t j = 0; j < kColumns; ++j)
      b_words[j] = F::to_words(with_offset<F>(load_packet<F>(b[j] + at, count)));
    TILEKIT_UNROLL
    for (size_t i = 0; i < kRows; ++i) {
      const Words a_words = in_register(load_as<Words>(a + i * a_stride + at / F::kDepth));
      TILEKIT_UNROLL
      for (size_t j = 0; j < kColumns; ++j) sums[i][j] = F::accumulate(sums[i][j], a_words, b_words[j]);
    }
  };
  size_t at = begin;
  for (; at + kPacketSize<F> <= end; at += kPacketSize<F>) {
    ahead.step();
    add(at, kPacketSize<F>);
  }
  if (at < end) add(at, end - at);
  lookahead = ahead;

  TILEKIT_UNROLL
  for (size_t i = 0; i < kRows; ++i) {
    TILEKIT_UNROLL
    for (size_t j = 0; j < kColumns; ++j) out[i * out_stride + j] += reduce_sum(sums[i][j]);
  }
}

template <class F>
void multiply_few_rows_transposed(const Gemm& gemm, Block block) {
  using Element = typename F::Element;
  constexpr size_t kColumns = kDotColumns<F>, kWidth = kColumns * kLanes;
  const size_t k = gemm.b.k, ldb = gemm.b.stride;
  const size_t a_stride = round_up(divide_up(k, F::kDepth), kLanes) + kCacheLine / 4;
  const size_t groups = divide_up(block.rows, kDotRows);
  // With several groups of rows, a piece of B is kept short enough to stay in cache for all of them.
  const size_t piece = groups == 1 ? k : 1024 * F::kDepth;
  // The next rows of B are fetched meanwhile. Above a line for each step, the hardware does that better.
  const size_t pace = divide_up(kColumns * sizeof(Packet<F>), groups);
  const Scratch scratch(block.rows * a_stride * 4);
  std::uint32_t* words = scratch.as<std::uint32_t>();

  Sum<F> start[kFewRows], sums[kFewRows * kWidth];
  for (size_t row = 0; row < block.rows; ++row) {
    const auto* a = static_cast<const Element*>(gemm.a.data) + (block.row + row) * gemm.lda;
    start[row] = load_row<F>(a, k, words + row * a_stride);
  }

  for (size_t column = 0; column < block.columns; column += kWidth) {
    const size_t columns = std::min(kWidth, block.columns - column);
    for (size_t row = 0; row < block.rows; ++row) std::fill_n(sums + row * kWidth, kWidth, start[row]);
    for (size_t first = 0; first < columns; first += kColumns) {
      const Element* b[kColumns];  // beyond the edge, the last row again
      for (size_t j = 0; j < kColumns; ++j) {
        b[j] = static_cast<const Element*>(gemm.b.data) +
               (block.column + column + std::min(first + j, columns - 1)) * ldb;
      }
      Lookahead lookahead = {address_of(b[0]) + kColumns * ldb * sizeof(Element),
                             pace <= kCacheLine ? pace : 0};
      for (size_t at = 0; at < k; at += piece) {
        for (size_t row = 0; row < block.rows;) {
          const size_t left = block.rows - row, rows = left >= 4 ? 4 : left >= 2 ? 2 : 1;
          const auto add = rows == 4 ? add_dots<F, 4> : rows == 2 ? add_dots<F, 2> : add_dots<F, 1>;
          add(words + row * a_stride, a_stride, b, at, std::min(at + piece, k), sums + row * kWidth + first,
              kWidth, lookahead);
          row += rows;
        }
      }
    }
    finish<typename F::Sums>(gemm, {block.row, block.rows, block.column + column, columns}, sums, kWidth);
  }
}

}  // namespace tilekit::TILEKIT_ISA
