// The innermost loop: a strip of A times a panel of B, summed in registers.
#pragma once

#include "matmul/kernels/pack.h"

namespace tilekit::TILEKIT_ISA {

inline constexpr size_t kMostSteps = 512;
inline constexpr int kUnrolledSteps = TILEKIT_SIMDE ? 1 : kLanes == 8 ? 4 : 2;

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

// Multiplies kRows of the strip with kPanels panels, and stores the sums in `out` or adds them to it.
template <class F, size_t kRows, size_t kPanels = 1>
[[gnu::noinline]] void multiply_tile(const Strip& strip, const Step<F>* panels, size_t steps, SumsView out,
                                     bool add, Lookahead lookahead) {
  using Sums = typename F::Sums;
  constexpr size_t kVectors = 2 * kPanels;
  Sums sums[kRows][kVectors];
  TILEKIT_UNROLL
  for (size_t row = 0; row < kRows; ++row) {
    TILEKIT_UNROLL
    for (size_t i = 0; i < kVectors; ++i) {
      sums[row][i] = F::kOffset ? Sums(broadcast_word(strip.start[row])) : Sums{};
      prefetch_to_level1(address_of(out.at(row, 0)) + i * (kTileColumns * 4 - 1) / kPanels);
    }
  }

#pragma GCC unroll kUnrolledSteps
  for (size_t step = 0; step < steps; ++step) {
    if constexpr (kPanels == 1) lookahead.step();
    if constexpr (sizeof(Step<F>) > kCacheLine) {  // two lines a step are too much to leave to the hardware
      prefetch_to_level1(address_of(panels + step) + 8 * sizeof(Step<F>));
      prefetch_to_level1(address_of(panels + step) + 8 * sizeof(Step<F>) + kCacheLine);
    }
    TILEKIT_UNROLL
    for (size_t panel = 0; panel < kPanels; ++panel) {
      const Step<F>& b = panels[panel * steps + step];
      const Words left = F::to_words(b.left), right = F::to_words(b.right);
      TILEKIT_UNROLL
      for (size_t row = 0; row < kRows; ++row) {
        const Words a = broadcast_word(strip.words[row][step]);
        sums[row][2 * panel] = F::accumulate(sums[row][2 * panel], a, left);
        sums[row][2 * panel + 1] = F::accumulate(sums[row][2 * panel + 1], a, right);
      }
    }
  }

  TILEKIT_UNROLL
  for (size_t row = 0; row < kRows; ++row) {
    TILEKIT_UNROLL
    for (size_t i = 0; i < kVectors; ++i) {
      std::byte* at = out.at(row, i * kLanes);
      store_as(at, add ? sums[row][i] + load_as<Sums>(at) : sums[row][i]);
    }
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

// Stores a part of a tile, or adds it to what is there.
template <class Sums>
[[gnu::noinline]] void copy_sums(SumsView from, SumsView to, size_t rows, size_t columns, bool add) {
  for (size_t row = 0; row < rows; ++row) {
    for (size_t at = 0; at < columns; at += kLanes) {
      const size_t bytes = (columns - at) * 4;
      const Sums sums = load_as<Sums>(from.at(row, at));
      store_as(to.at(row, at), add ? sums + load_as<Sums>(to.at(row, at), bytes) : sums, bytes);
    }
  }
}

}  // namespace tilekit::TILEKIT_ISA
