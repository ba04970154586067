// The primitives of simd.h for AVX-512 (F, BW, DQ and VL), and the dot products of its extensions.
#pragma once

#include "simd/intrinsics.h"
#include "simd/vectors.h"

namespace tilekit::TILEKIT_ISA {

TILEKIT_PRIMITIVE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
TILEKIT_PRIMITIVE Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
TILEKIT_PRIMITIVE Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }

TILEKIT_PRIMITIVE Words widen(Vector<std::uint16_t, kLanes> halves) {
  return Words(_mm512_cvtepu16_epi32(__m256i(halves)));
}

TILEKIT_PRIMITIVE Shorts widen(Vector<std::int8_t, 2 * kLanes> bytes) {
  return Shorts(_mm512_cvtepi8_epi16(__m256i(bytes)));
}

TILEKIT_PRIMITIVE Words dot_pairs(Words a, Words b) {
  return Words(_mm512_madd_epi16(__m512i(a), __m512i(b)));
}

inline std::uint64_t first_bits(size_t count) { return count < 64 ? (1ull << count) - 1 : ~0ull; }

TILEKIT_PRIMITIVE Words load_bytes(const void* from, size_t count) {
  return Words(_mm512_maskz_loadu_epi8(first_bits(count), from));
}

TILEKIT_PRIMITIVE void store_bytes(void* to, Words bytes, size_t count) {
  _mm512_mask_storeu_epi8(to, first_bits(count), __m512i(bytes));
}

#if TILEKIT_HAS_VNNI
// Adds to each sum four products of an unsigned and a signed byte.
TILEKIT_PRIMITIVE Words add_byte_products(Words sums, Words unsigned_bytes, Words signed_bytes) {
  return Words(_mm512_dpbusd_epi32(__m512i(sums), __m512i(unsigned_bytes), __m512i(signed_bytes)));
}
#endif

#if TILEKIT_HAS_BF16
// Adds to each sum two products of bf16 values. Denormals count as zero.
TILEKIT_PRIMITIVE Floats add_bf16_products(Floats sums, Words a, Words b) {
  return _mm512_dpbf16_ps(sums, __m512bh(a), __m512bh(b));
}
#endif

}  // namespace tilekit::TILEKIT_ISA
