// The primitives of simd.h for any CPU. The compiler maps 16-byte vectors to SSE2, NEON or plain code.
#pragma once

#include "simd/vectors.h"

namespace tilekit::TILEKIT_ISA {

inline Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
inline Floats max(Floats a, Floats b) { return a > b ? a : b; }
inline Floats min(Floats a, Floats b) { return a < b ? a : b; }

inline Words widen(Vector<std::uint16_t, kLanes> halves) { return __builtin_convertvector(halves, Words); }
inline Shorts widen(Vector<std::int8_t, 2 * kLanes> bytes) { return __builtin_convertvector(bytes, Shorts); }

inline Words dot_pairs(Words a, Words b) {
#ifdef __SSE2__
  return Words(__builtin_ia32_pmaddwd128(Shorts(a), Shorts(b)));
#else
  const auto low = [](Words pairs) { return Words(Ints(pairs << 16) >> 16); };
  const auto high = [](Words pairs) { return Words(Ints(pairs) >> 16); };
  return low(a) * low(b) + high(a) * high(b);
#endif
}

inline Words load_bytes(const void* from, size_t count) { return load_bytes_by_copy(from, count); }
inline void store_bytes(void* to, Words bytes, size_t count) { std::memcpy(to, &bytes, count); }

}  // namespace tilekit::TILEKIT_ISA
