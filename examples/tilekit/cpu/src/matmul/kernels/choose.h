// Picks the method for a shape. It looks at the whole product and never at the block, so that the
// result has the same bits however many threads share the work.
#pragma once

#include "matmul/kernels/blocked.h"
#include "matmul/kernels/few_rows_plain.h"
#include "matmul/kernels/few_rows_transposed.h"
#include "matmul/kernels/tiny.h"

namespace tilekit::TILEKIT_ISA {

template <class F>
void multiply(const Gemm& gemm, Block block) {
  const Weights& b = gemm.b;
  const auto few_rows_at_a_time = [&](auto method) {
    for (size_t row = 0; row < block.rows; row += kFewRows) {
      method(gemm, {block.row + row, std::min(kFewRows, block.rows - row), block.column, block.columns});
    }
  };
  const bool long_rows = b.k >= 8 * kPacketSize<F>;  // else adding up the lanes costs more than packing

  if (b.k == 0) return few_rows_at_a_time(multiply_few_rows_plain<F>);
  if constexpr (std::is_same_v<typename F::Element, float>) {
    if (is_tiny(gemm)) return multiply_tiny(gemm, block);
  }
  if (b.layout == Layout::transposed && (gemm.m <= kFewRows || b.n < kLanes) && long_rows) {
    return few_rows_at_a_time(multiply_few_rows_transposed<F>);
  }
  if (b.layout == Layout::plain && gemm.m <= kFewRows && b.n >= kTileColumns)
    return multiply_few_rows_plain<F>(gemm, block);
  multiply_blocked<F>(gemm, block);
}

template <class F>
constexpr GemmKernel gemm_kernel_for() {
  return {.tile_rows = kTileRows,
          .tile_columns = kTileColumns,
          .cached_columns = block_columns<F>,
          .multiply = multiply<F>,
          .finish = finish<typename F::Sums>,
          .packed_bytes = packed_bytes<F>,
          .pack = pack_weights<F>};
}

}  // namespace tilekit::TILEKIT_ISA
