// A float product so small that setting anything up would take longer than multiplying.
#pragma once

#include "matmul/kernels/finish.h"
#include "matmul/kernels/format.h"

namespace tilekit::TILEKIT_ISA {

inline bool is_tiny(const Gemm& gemm) {
  return gemm.m <= 32 && gemm.b.n <= 32 && gemm.b.k <= 32 && gemm.b.layout == Layout::plain &&
         gemm.c.type == DType::f32;
}

template <size_t kRows>
inline void multiply_tiny_rows(const Gemm& gemm, size_t row, Block block) {
  const size_t lda = gemm.lda, ldb = gemm.b.stride, k = gemm.b.k;
  const float* a = static_cast<const float*>(gemm.a.data) + row * lda;
  const float* b = static_cast<const float*>(gemm.b.data) + block.column;
  float* c = reinterpret_cast<float*>(address_in_c(gemm, row, block.column));
  for_each_vector(block.columns, [&](size_t column, size_t count) __attribute__((always_inline)) {
    Floats sums[kRows] = {};
    for (size_t at = 0; at < k; ++at) {
      const Floats b_row = load(b + at * ldb + column, count);
      TILEKIT_UNROLL
      for (size_t i = 0; i < kRows; ++i) sums[i] = multiply_add(broadcast(a[i * lda + at]), b_row, sums[i]);
    }
    TILEKIT_UNROLL
    for (size_t i = 0; i < kRows; ++i) store(c + i * gemm.ldc + column, sums[i], count);
  });
}

inline void multiply_tiny(const Gemm& gemm, Block block) {
  size_t row = block.row;
  for (; row + 8 <= block.row + block.rows; row += 8) multiply_tiny_rows<8>(gemm, row, block);
  for (; row < block.row + block.rows; ++row) multiply_tiny_rows<1>(gemm, row, block);
  finish<Floats>(gemm, block, address_in_c(gemm, block.row, block.column), gemm.ldc);
}

}  // namespace tilekit::TILEKIT_ISA
