// Packing of B. A panel is kTileColumns wide, and is a run of steps: one word of each of its columns.
// Elements keep their size, since memory is slower than widening them in a register.
#pragma once

#include "matmul/kernels/format.h"

namespace tilekit::TILEKIT_ISA {

template <class F>
struct Step {
  Packet<F> left, right;
};

// Pairs each 16 bits of `even` with those of `odd`.
template <class F>
inline Step<F> interleave(Words even, Words odd) {
  const auto x = Packet<F>(even), y = Packet<F>(odd);
  return {shuffle(x, y, [](size_t i) { return i / 2 + i % 2 * kTileColumns; }),
          shuffle(x, y, [](size_t i) { return i / 2 + i % 2 * kTileColumns + kLanes; })};
}

// Makes a step from the first `rows` of kDepth rows of a plain B. What is missing counts as zero.
template <class F>
[[gnu::always_inline]] inline Step<F> load_step(const typename F::Element* b, size_t stride,
                                                size_t rows = F::kDepth, size_t columns = kTileColumns) {
  [[maybe_unused]] const auto row = [&](size_t i) {
    if (i >= rows) return Words{};
    if constexpr (sizeof(*b) == 1)
      return Words(widen(load_as<Vector<std::int8_t, kTileColumns>>(b + i * stride, columns)));
    return load_as<Words>(b + i * stride, columns * 2);
  };
  [[maybe_unused]] const auto byte_pairs = [&](size_t i) {
    return (row(i) & 0x00ff00ff) | (row(i + 1) << 8 & 0xff00ff00);
  };

  Step<F> step;
  if constexpr (F::kDepth == 1) {
    step.left = load_packet<F>(b, columns);
    step.right = columns > kLanes ? load_packet<F>(b + kLanes, columns - kLanes) : Packet<F>{};
  } else if constexpr (sizeof(*b) == 2) {
    step = interleave<F>(row(0), row(1));
  } else if constexpr (F::kDepth == 2) {
    step = std::bit_cast<Step<F>>(byte_pairs(0));
  } else {
    step = interleave<F>(byte_pairs(0), byte_pairs(2));
  }
  return {with_offset<F>(step.left), with_offset<F>(step.right)};
}

template <class F>
[[gnu::noinline]] Step<F> load_partial_step(const typename F::Element* b, size_t stride, size_t rows,
                                            size_t columns) {
  return load_step<F>(b, stride, rows, columns);
}

// Asks for the step that lies `bytes_ahead` of the one at b.
template <class F>
[[gnu::always_inline]] inline void prefetch_step(const typename F::Element* b, size_t stride,
                                                 size_t bytes_ahead) {
  TILEKIT_UNROLL
  for (size_t row = 0; row < F::kDepth; ++row) {
    for (size_t at = 0; at < kTileColumns * sizeof(*b); at += kCacheLine) {
      prefetch_to_level2(address_of(b) + bytes_ahead + row * stride * sizeof(*b) + at);
    }
  }
}

// A band of rows at a time: few enough to be read as streams, and enough to write whole lines of a panel.
template <class F>
void pack_plain(const typename F::Element* b, size_t stride, size_t depth, size_t columns, Step<F>* panels) {
  constexpr size_t kBand = 8 / F::kDepth;
  const size_t steps = divide_up(depth, F::kDepth);
  const size_t ahead = kBand * F::kDepth * stride * sizeof(*b);
  for (size_t band = 0; band < steps; band += kBand) {
    const size_t end = std::min(band + kBand, steps);
    for (size_t column = 0; column < columns; column += kTileColumns) {
      Step<F>* panel = panels + column / kTileColumns * steps;
      const bool whole = column + kTileColumns <= columns && end * F::kDepth <= depth;
      for (size_t step = band; step < end; ++step) {
        const auto* from = b + step * F::kDepth * stride + column;
        prefetch_step<F>(from, stride, ahead);
        panel[step] = whole ? load_step<F>(from, stride)
                            : load_partial_step<F>(from, stride, depth - step * F::kDepth, columns - column);
      }
    }
  }
}

// Here a word's elements lie together already, so squares of words are transposed.
template <class F>
void pack_transposed(const typename F::Element* b, size_t stride, size_t depth, size_t columns,
                     Step<F>* panels) {
  constexpr bool kNarrow = sizeof(Packet<F>) < sizeof(Words);
  const size_t steps = divide_up(depth, F::kDepth);
  for (size_t column = 0; column < round_up(columns, kTileColumns); column += kLanes) {
    Step<F>* panel = panels + column / kTileColumns * steps;
    const auto half = column % kTileColumns ? &Step<F>::right : &Step<F>::left;
    for (size_t step = 0; step < steps; step += kLanes) {
      const size_t at = step * F::kDepth;
      Words square[kLanes];
      for (size_t i = 0; i < kLanes; ++i) {
        const auto packet =
            column + i < columns ? load_packet<F>(b + (column + i) * stride + at, depth - at) : Packet<F>{};
        if constexpr (kNarrow) {
          square[i] = widen(packet);
        } else {
          square[i] = Words(with_offset<F>(packet));
        }
      }
      transpose(square);
      for (size_t i = 0; i < std::min(kLanes, steps - step); ++i) {
        if constexpr (kNarrow) {
          panel[step + i].*half = __builtin_convertvector(square[i], Packet<F>);
        } else {
          panel[step + i].*half = Packet<F>(square[i]);
        }
      }
    }
  }
}

// Packs a rectangle of B into panels that follow one another.
template <class F>
void pack_block(const Weights& b, Block block, Step<F>* panels) {
  const auto* data = static_cast<const typename F::Element*>(b.data);
  if (b.layout == Layout::plain) {
    pack_plain<F>(data + block.row * b.stride + block.column, b.stride, block.rows, block.columns, panels);
  } else {
    pack_transposed<F>(data + block.column * b.stride + block.row, b.stride, block.rows, block.columns,
                       panels);
  }
}

}  // namespace tilekit::TILEKIT_ISA
