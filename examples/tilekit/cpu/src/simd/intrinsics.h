// Intel's intrinsics, or SIMDe's versions of them, with which any CPU can test every path.
#pragma once

#if !TILEKIT_SIMDE

// GCC 12 warns of the deliberately undefined operands in its own AVX-512 header (GCC bug 105593).
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#define TILEKIT_PRIMITIVE inline

#else

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512/cvt.h>
#include <simde/x86/avx512/dpbf16.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/madd.h>
#include <simde/x86/avx512/max.h>
#include <simde/x86/avx512/min.h>
#include <simde/x86/fma.h>

#define TILEKIT_PRIMITIVE [[gnu::noinline]] inline  // unrolled copies of an emulation take minutes to compile

// Debian 12's SIMDe gives this alias the wrong arguments, and lacks the other three.
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#undef _mm512_maskz_loadu_epi8
#undef _mm512_mask_storeu_epi8
#undef _mm512_cvtepu16_epi32

namespace tilekit::TILEKIT_ISA {

using __m512bh = simde__m512bh;

inline simde__m512i _mm512_maskz_loadu_epi8(std::uint64_t mask, const void* from) {
  simde__m512i_private bytes = {};
  for (int i = 0; i < 64; ++i) bytes.i8[i] = mask >> i & 1 ? static_cast<const std::int8_t*>(from)[i] : 0;
  return simde__m512i_from_private(bytes);
}

inline void _mm512_mask_storeu_epi8(void* to, std::uint64_t mask, simde__m512i bytes) {
  for (int i = 0; i < 64; ++i) {
    if (mask >> i & 1) static_cast<std::int8_t*>(to)[i] = simde__m512i_to_private(bytes).i8[i];
  }
}

inline simde__m512i _mm512_cvtepu16_epi32(simde__m256i halves) {
  simde__m512i_private words;
  for (int i = 0; i < 16; ++i) words.u32[i] = simde__m256i_to_private(halves).u16[i];
  return simde__m512i_from_private(words);
}

}  // namespace tilekit::TILEKIT_ISA

#endif
