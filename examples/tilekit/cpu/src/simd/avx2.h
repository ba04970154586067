// The primitives of simd.h for AVX2 with FMA.
#pragma once

#include "simd/intrinsics.h"
#include "simd/vectors.h"

namespace tilekit::TILEKIT_ISA {

TILEKIT_PRIMITIVE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
TILEKIT_PRIMITIVE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
TILEKIT_PRIMITIVE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }

TILEKIT_PRIMITIVE Words widen(Vector<std::uint16_t, kLanes> halves) {
  return Words(_mm256_cvtepu16_epi32(__m128i(halves)));
}

TILEKIT_PRIMITIVE Shorts widen(Vector<std::int8_t, 2 * kLanes> bytes) {
  return Shorts(_mm256_cvtepi8_epi16(__m128i(bytes)));
}

TILEKIT_PRIMITIVE Words dot_pairs(Words a, Words b) {
  return Words(_mm256_madd_epi16(__m256i(a), __m256i(b)));
}

// AVX2 masks whole words only.
inline bool are_words(const void* at, size_t bytes) {
  return (reinterpret_cast<std::uintptr_t>(at) | bytes) % 4 == 0;
}
inline __m256i first_words(size_t bytes) {
  return __m256i(Ints{0, 4, 8, 12, 16, 20, 24, 28} < static_cast<int>(bytes));
}

// SIMDe's masked load reads the lanes that it then throws away.
inline Words load_bytes(const void* from, size_t count) {
  if (!are_words(from, count) || TILEKIT_SIMDE) return load_bytes_by_copy(from, count);
  return Words(_mm256_maskload_epi32(static_cast<const int*>(from), first_words(count)));
}

inline void store_bytes(void* to, Words bytes, size_t count) {
  if (!are_words(to, count)) return static_cast<void>(std::memcpy(to, &bytes, count));
  _mm256_maskstore_epi32(static_cast<int*>(to), first_words(count), __m256i(bytes));
}

}  // namespace tilekit::TILEKIT_ISA
