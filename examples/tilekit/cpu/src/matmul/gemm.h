// What the portable half of the matmul, which checks and schedules, hands to the kernels.
#pragma once

#include "core/dispatch.h"
#include "core/sizes.h"
#include "tilekit/types.h"

namespace tilekit {

enum class Layout { plain, transposed, packed };

// The right-hand matrix, of k rows and n columns however it is stored.
struct Weights {
  const void* data;
  size_t k, n, stride;
  Layout layout;
};

// A product whose arguments have been checked. A is row-major, and of the same type as B.
struct Gemm {
  size_t m;
  Input a;
  size_t lda;
  Weights b;
  Output c;
  size_t ldc;
  float scale;
  const float *a_scales, *b_scales, *bias;
  Activation activation;
};

// A rectangle of C.
struct Block {
  size_t row, rows, column, columns;
};

// Up to this many rows, as in the decoding of a language model, reading B costs as much as multiplying.
inline constexpr size_t kFewRows = 16;

// The matmul for one type on one instruction set. A block starts at a multiple of tile_columns.
struct GemmKernel {
  size_t tile_rows, tile_columns;
  size_t (*cached_columns)(size_t k);  // how many columns it works on at a time
  void (*multiply)(const Gemm& gemm, Block block);
  void (*finish)(const Gemm& gemm, Block block, const void* sums, size_t stride);
  size_t (*packed_bytes)(size_t k, size_t n);
  void (*pack)(const Weights& b, size_t column, size_t columns, void* packed);
};

TILEKIT_DECLARE_KERNELS(extern const GemmKernel kFloatGemm, kBf16Gemm, kInt8Gemm;)

namespace avx512_vnni {
extern const GemmKernel kInt8Gemm;
}
namespace avx512_bf16 {
extern const GemmKernel kBf16Gemm;
}

inline const GemmKernel& gemm_kernel(Isa isa, DType type) {
#if TILEKIT_X86_PATHS
  if (type == DType::i8 && isa >= Isa::avx512_vnni) return avx512_vnni::kInt8Gemm;
  if (type == DType::bf16 && isa >= Isa::avx512_bf16) return avx512_bf16::kBf16Gemm;
#endif
  if (type == DType::i8) return TILEKIT_DISPATCH_TO(isa, kInt8Gemm);
  if (type == DType::bf16) return TILEKIT_DISPATCH_TO(isa, kBf16Gemm);
  return TILEKIT_DISPATCH_TO(isa, kFloatGemm);
}

}  // namespace tilekit
