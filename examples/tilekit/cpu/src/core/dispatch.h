// How portable code reaches a kernel, which tilekit_add_kernels compiles once for each instruction set.
//
//   namespace tilekit { TILEKIT_DECLARE_KERNELS(void negate(float* x, size_t n);) }   // in a header
//   namespace tilekit::TILEKIT_ISA { void negate(float* x, size_t n) { ... } }        // in the kernel's file
//   TILEKIT_DISPATCH(negate(x, n));                                                   // in the caller
#pragma once

#include "tilekit/isa.h"

#define TILEKIT_DECLARE_KERNELS(...) \
  namespace portable {               \
  __VA_ARGS__                        \
  }                                  \
  namespace avx2 {                   \
  __VA_ARGS__                        \
  }                                  \
  namespace avx512 {                 \
  __VA_ARGS__                        \
  }

#if TILEKIT_X86_PATHS
#define TILEKIT_DISPATCH_TO(isa, ...)         \
  ((isa) >= Isa::avx512 ? avx512::__VA_ARGS__ \
   : (isa) == Isa::avx2 ? avx2::__VA_ARGS__   \
                        : portable::__VA_ARGS__)
#else
#define TILEKIT_DISPATCH_TO(isa, ...) (static_cast<void>(isa), portable::__VA_ARGS__)
#endif

#define TILEKIT_DISPATCH(...) TILEKIT_DISPATCH_TO(active_isa(), __VA_ARGS__)
