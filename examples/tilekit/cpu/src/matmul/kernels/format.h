// The kernels are written once for all types, in terms of 32-bit words. A word holds the values of
// kDepth neighbours along k, which one instruction multiplies with those of another word and adds up.
//
// A format says how that goes for one type:
//   Element            the type of A and B
//   Sums               Floats, or Words for integers
//   kDepth             1, 2 or 4
//   kOffset            what B has had added to each value; see load_row
//   to_words(packet)   a vector of words, from the elements that they stand for
//   accumulate(sums, a, b)
#pragma once

#include <algorithm>

#include "matmul/gemm.h"
#include "simd/prefetch.h"
#include "simd/simd.h"

namespace tilekit::TILEKIT_ISA {

// A tile of C stays in registers: 12 of AVX2's 16, or 24 of AVX-512's 32. That is enough independent sums
// to hide the latency of a multiplication, and leaves room for two vectors of B and a word of A.
inline constexpr size_t kTileRows = kRegisters * 3 / 8;
inline constexpr size_t kTileColumns = 2 * kLanes;

// The elements behind one vector of words, and their bits.
template <class F>
inline constexpr size_t kPacketSize = kLanes * F::kDepth;

template <class F>
using Packet = Vector<std::uint16_t, kPacketSize<F> * sizeof(typename F::Element) / 2>;

template <class F>
inline Packet<F> load_packet(const typename F::Element* from, size_t count = kPacketSize<F>) {
  return load_as<Packet<F>>(from, count * sizeof(*from));
}

// Adds F::kOffset, which is 0 or 128, to each element of B.
template <class F>
inline Packet<F> with_offset(Packet<F> packet) {
  return packet ^ std::uint16_t{F::kOffset * 0x101};
}

// Turns a piece of a row of A into words, padded with zeros to a whole vector. Returns the bits of what its
// sums start from: zero, or whatever takes the offset of B out again.
template <class F>
inline std::uint32_t load_row(const typename F::Element* row, size_t size, std::uint32_t* words) {
  [[maybe_unused]] typename F::Sums excess = {};
  const auto convert = [&](size_t at, size_t count) {
    const Words a = F::to_words(load_packet<F>(row + at, count));
    store_as(words + at / F::kDepth, a);
    if constexpr (F::kOffset != 0)
      excess = F::accumulate(excess, a, F::to_words(with_offset<F>(Packet<F>{})));
  };
  size_t at = 0;
  for (; at + kPacketSize<F> <= size; at += kPacketSize<F>) convert(at, kPacketSize<F>);
  if (at < size) convert(at, size - at);
  if constexpr (F::kOffset != 0) return -reduce_sum(excess);
  return 0;
}

}  // namespace tilekit::TILEKIT_ISA
