// What a kernel is written with. It is compiled once for each instruction set, in a namespace of that
// name, so the linker can never give the portable path a function that was compiled for AVX.
//
// Each instruction set brings these primitives:
//   multiply_add(a, b, c)   a * b + c, fused where the CPU can
//   max(a, b), min(a, b)    b if either is a NaN
//   widen(half a vector)    uint16 to uint32, or int8 to int16
//   dot_pairs(a, b)         in each word, the sum of two products of int16
//   load_bytes, store_bytes the first bytes of a vector, touching no others; the rest load as zero
#pragma once

#include <utility>

#include "tilekit/types.h"

#if TILEKIT_VECTOR_BYTES == 64
#include "simd/avx512.h"
#elif TILEKIT_VECTOR_BYTES == 32
#include "simd/avx2.h"
#else
#include "simd/portable.h"
#endif

// An array of vectors stays in registers only if every loop over it is unrolled.
#if TILEKIT_SIMDE
#define TILEKIT_UNROLL
#else
#define TILEKIT_UNROLL _Pragma("GCC unroll 32")
#endif

namespace tilekit::TILEKIT_ISA {

// Adding this to a small float leaves the nearest integer in the low bits.
inline constexpr float kRounder = 0x1.8p23f;

inline Floats broadcast(float value) { return value - Floats{}; }  // adding zero would lose the sign of -0
inline Words broadcast_word(std::uint32_t word) { return word + Words{}; }

// Makes the compiler put a value in a register at this point. It would otherwise load an operand again
// for each use, or regroup a chain of integer additions until they spill.
template <class V>
inline V in_register(V value) {
#if defined(__x86_64__) && !TILEKIT_SIMDE
  asm("" : "+v"(value));
#endif
  return value;
}

// 0, 1, 2, ...
inline Ints lane_numbers() {
  return []<int... kLane>(std::integer_sequence<int, kLane...>) {
    return Ints{kLane...};
  }(std::make_integer_sequence<int, kLanes>());
}

inline Floats to_floats(Ints values) { return __builtin_convertvector(values, Floats); }
inline Floats abs(Floats x) { return Floats(Words(x) & 0x7fffffff); }

// The low byte of each lane. In two steps, since GCC would do it lane by lane in one.
inline Vector<std::int8_t, kLanes> narrow_to_bytes(Ints values) {
  const auto halves = __builtin_convertvector(values, Vector<std::int16_t, kLanes>);
  return __builtin_convertvector(halves, Vector<std::int8_t, kLanes>);
}

// The first `bytes` of a V, and zeros after them.
template <class V>
inline V load_as(const void* from, size_t bytes) {
  if (bytes >= sizeof(V)) return load_as<V>(from);
  const Words padded = load_bytes(from, bytes);
  return load_as<V>(&padded);
}

template <class V>
inline void store_as(void* to, V value, size_t bytes) {
  if (bytes >= sizeof(V)) return store_as(to, value);
  Words padded = {};
  store_as(&padded, value);
  store_bytes(to, padded, bytes);
}

// Loads and stores need no alignment. With a `count` below kLanes they touch only that many elements,
// and the other lanes load as zero.
inline Floats load(const float* from, size_t count = kLanes) { return load_as<Floats>(from, count * 4); }

inline Floats load(const bf16* from, size_t count = kLanes) {
  return Floats(widen(load_as<Vector<std::uint16_t, kLanes>>(from, count * 2)) << 16);
}

template <class T>
inline Floats load(const T* from, size_t count, float padding) {
  if (count >= kLanes) return load(from);
  return lane_numbers() < static_cast<int>(count) ? load(from, count) : broadcast(padding);
}

inline void store(float* to, Floats values, size_t count = kLanes) { store_as(to, values, count * 4); }

inline void store(bf16* to, Floats values, size_t count = kLanes) {
  const Words bits = Words(values);
  const Words rounded = values != values ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
  store_as(to, __builtin_convertvector(rounded >> 16, Vector<std::uint16_t, kLanes>), count * 2);
}

// Calls body(offset, count) for each vector of a row. Inlined twice, so only the last one pays for masks.
template <class Body>
[[gnu::always_inline]] inline void for_each_vector(size_t size, const Body& body) {
  size_t offset = 0;
  for (; offset + kLanes <= size; offset += kLanes) body(offset, kLanes);
  if (offset < size) body(offset, size - offset);
}

// Lane i of the result is lane pick(i) of a and b laid end to end. `pick` runs at compile time.
template <class V, class Pick>
inline V shuffle(V a, V b, Pick) {
  return [&]<size_t... kLane>(std::index_sequence<kLane...>) {
    return __builtin_shufflevector(a, b, Pick()(kLane)...);
  }(std::make_index_sequence<sizeof(V) / sizeof(a[0])>());
}

template <size_t kDistance = kLanes / 2, class V, class Combine>
inline auto reduce(V values, Combine combine) {
  values = combine(values, shuffle(values, values, [](size_t lane) { return lane ^ kDistance; }));
  if constexpr (kDistance == 1) {
    return +values[0];
  } else {
    return reduce<kDistance / 2>(values, combine);
  }
}

template <class V>
inline auto reduce_sum(V values) {
  return reduce(values, [](V a, V b) { return a + b; });
}

inline float reduce_max(Floats values) {
  return reduce(values, [](Floats a, Floats b) { return max(a, b); });
}

// Transposes a square of kLanes vectors, by exchanging ever smaller blocks across its diagonal.
template <size_t kBlock = kLanes / 2, class V>
[[gnu::always_inline]] inline void transpose(V (&rows)[kLanes]) {
  TILEKIT_UNROLL
  for (size_t row = 0; row < kLanes; ++row) {
    if (row & kBlock) continue;
    const V upper = rows[row], lower = rows[row + kBlock];
    rows[row] = shuffle(upper, lower, [](size_t i) { return i & kBlock ? kLanes + i - kBlock : i; });
    rows[row + kBlock] = shuffle(upper, lower, [](size_t i) { return i & kBlock ? kLanes + i : i + kBlock; });
  }
  if constexpr (kBlock > 1) transpose<kBlock / 2>(rows);
}

}  // namespace tilekit::TILEKIT_ISA
