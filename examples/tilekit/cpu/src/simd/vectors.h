// The vector types of the instruction set that this file is being compiled for.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/sizes.h"

namespace tilekit::TILEKIT_ISA {

inline constexpr size_t kVectorBytes = TILEKIT_VECTOR_BYTES;
inline constexpr size_t kLanes = kVectorBytes / sizeof(float);
inline constexpr size_t kRegisters = kVectorBytes == 64 ? 32 : 16;

template <class T, size_t kCount>
struct VectorOf {
  typedef T type __attribute__((vector_size(kCount * sizeof(T))));
};

// GCC's and Clang's own vectors. Arithmetic, comparisons, ?: and [] work lane by lane, a scalar operand
// stands for every lane, and a cast between vectors of one size keeps the bits.
template <class T, size_t kCount>
using Vector = typename VectorOf<T, kCount>::type;

using Floats = Vector<float, kLanes>;
using Ints = Vector<std::int32_t, kLanes>;
using Words = Vector<std::uint32_t, kLanes>;
using Shorts = Vector<std::int16_t, 2 * kLanes>;

// The bytes at any address, whatever their type or alignment.
template <class V>
inline V load_as(const void* from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
inline void store_as(void* to, V value) {
  std::memcpy(to, &value, sizeof value);
}

inline Words load_bytes_by_copy(const void* from, size_t count) {
  Words bytes = {};
  std::memcpy(&bytes, from, count);
  return bytes;
}

}  // namespace tilekit::TILEKIT_ISA
