// The innermost loop: a strip of A times a panel of B, summed in registers.
#pragma once

#include "matmul/kernels/pack.h"

namespace tilekit::TILEKIT_ISA {

inline constexpr size_t kMostSteps = 512;

// A few rows of A as words. Their distance is a constant, so one register addresses them all, and no
// power of two, so they do not compete for the same sets of the cache.
struct alignas(kCacheLine) Strip {
  std::uint32_t words[kTileRows][kMostSteps + kCacheLine / 4];
  std::uint32_t start[kTileRows];  // see load_row
};

// There is a tile for one row, and for each even number of rows.
constexpr size_t tile_height(size_t rows) { return rows == 1 ? 1 : round_up(rows, 2); }

template <class F>
void load_strip(const typename F::Element* a, size_t lda, size_t rows, size_t depth, Strip& strip) {
  for (size_t row = 0; row < tile_height(rows); ++row) {
    strip.start[row] = load_row<F>(a + std::min(row, rows - 1) * lda, depth, strip.words[row]);
  }
}

// Sums of four bytes each, with their rows `stride` apart. They may be C itself.
struct SumsView {
  std::byte* data;
  size_t stride;

  std::byte* at(size_t row, size_t column) const { return data + (row * stride + column) * 4; }
  SumsView from(size_t row, size_t column) const { return {at(row, column), stride}; }
};

template <class F, size_t kRows>
[[gnu::noinline]] void multiply_tile(const Strip& strip, const Step<F>* panel, size_t steps, SumsView out,
                                     bool add, Lookahead lookahead) {
  using Sums = typename F::Sums;
  Sums left[kRows], right[kRows];
  TILEKIT_UNROLL
  for (size_t row = 0; row < kRows; ++row) {
    left[row] = right[row] = F::kOffset ? Sums(broadcast_word(strip.start[row])) : Sums{};
    prefetch(out.at(row, 0));
    prefetch(out.at(row, kTileColumns - 1));
  }

#pragma GCC unroll 2
  for (size_t step = 0; step < steps; ++step) {
    lookahead.step();
    const Words b_left = F::to_words(panel[step].left), b_right = F::to_words(panel[step].right);
    TILEKIT_UNROLL
    for (size_t row = 0; row < kRows; ++row) {
      const Words a = broadcast_word(strip.words[row][step]);
      left[row] = F::accumulate(left[row], a, b_left);
      right[row] = F::accumulate(right[row], a, b_right);
    }
  }

  TILEKIT_UNROLL
  for (size_t row = 0; row < kRows; ++row) {
    if (add) {
      left[row] += load_as<Sums>(out.at(row, 0));
      right[row] += load_as<Sums>(out.at(row, kLanes));
    }
    store_as(out.at(row, 0), left[row]);
    store_as(out.at(row, kLanes), right[row]);
  }
}

template <class F>
using TileFunction = decltype(&multiply_tile<F, 1>);

template <class F, size_t kRows = kTileRows>
TileFunction<F> tile_for(size_t rows) {
  if constexpr (kRows == 0) {
    return multiply_tile<F, 1>;
  } else {
    return tile_height(rows) == kRows ? multiply_tile<F, kRows> : tile_for<F, kRows - 2>(rows);
  }
}

[[gnu::noinline]] inline void copy_sums(SumsView from, SumsView to, size_t rows, size_t columns) {
  for (size_t row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](size_t at, size_t count) {
      store_as(to.at(row, at), load_as<Words>(from.at(row, at), count * 4), count * 4);
    });
  }
}

}  // namespace tilekit::TILEKIT_ISA
