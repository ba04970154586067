#include "tilekit/reorder.h"

#include <utility>

#include "core/checks.h"
#include "core/memory.h"
#include "matmul/convert_kernels.h"
#include "matmul/gemm.h"
#include "matmul/matrix.h"
#include "tilekit/threads.h"

namespace tilekit {

PackedWeights reorder_direct(size_t k, size_t n, Input b, const ReorderOptions& options) {
  constexpr const char* kOp = "reorder_direct";
  const DType type = options.type.value_or(b.type);
  require(type != DType::i32 && (type == b.type || is_floating(b.type)), kOp, "cannot pack ", b.type, " as ",
          type);
  bool is_transposed = options.transpose_b;
  const size_t rows = is_transposed ? n : k, columns = is_transposed ? k : n;
  Matrix matrix = {b, rows, columns, options.ldb ? options.ldb : columns};
  matrix_region(kOp, "b", b, rows, columns, matrix.stride);
  checked_product(
      kOp, {std::max<size_t>(k, 1), std::max<size_t>(n, 1), 2 * kCacheLine});  // room for padding and scales

  if (type != b.type) {
    // A column of B shares a scale, so it has to become a row.
    if (type == DType::i8 && !std::exchange(is_transposed, true)) matrix = transposed(matrix);
    matrix = converted(matrix, type);
  }

  PackedWeights packed;
  packed.k_ = k;
  packed.n_ = n;
  packed.type_ = type;
  packed.isa_ = active_isa();
  const GemmKernel& kernel = gemm_kernel(packed.isa_, type);
  packed.size_bytes_ = kernel.packed_bytes(k, n);
  const std::shared_ptr<void> storage = allocate(packed.size_bytes_);
  packed.data_ = storage;
  if (!matrix.scales.empty()) packed.scales_ = std::make_shared<std::vector<float>>(std::move(matrix.scales));
  if (k == 0) return packed;

  const Weights weights = {matrix.elements.data, k, n, matrix.stride,
                           is_transposed ? Layout::transposed : Layout::plain};
  const size_t width = kernel.cached_columns(k);
  parallel_for(divide_up(n, width), [&](size_t part) {
    kernel.pack(weights, part * width, std::min(width, n - part * width), storage.get());
  });
  return packed;
}

void quantize_direct(size_t rows, size_t columns, Input x, std::int8_t* quantized, float* scales,
                     size_t ldx) {
  constexpr const char* kOp = "quantize_direct";
  require_floating(kOp, "x", x.type);
  const Matrix matrix = {x, rows, columns, ldx ? ldx : columns};
  const Region of_x = matrix_region(kOp, "x", x, rows, columns, matrix.stride);
  const Region of_quantized = matrix_region(kOp, "quantized", quantized, rows, columns, columns);
  const Region of_scales = array_region(kOp, "scales", scales, rows);
  require_disjoint(kOp, of_quantized, of_x);
  require_disjoint(kOp, of_scales, of_x);
  require_disjoint(kOp, of_scales, of_quantized);
  quantize_rows(matrix, quantized, scales);
}

void convert_direct(size_t count, Input from, Output to) {
  constexpr const char* kOp = "convert_direct";
  require(is_floating(from.type) && is_floating(to.type), kOp, "cannot convert ", from.type, " to ", to.type);
  require_same_or_disjoint(kOp, array_region(kOp, "to", {to.data, to.type}, count),
                           array_region(kOp, "from", from, count));
  parallel_for(count, kCopyGrain, [&](size_t begin, size_t end) {
    TILEKIT_DISPATCH(convert_row(end - begin, advance(from, begin), advance(to, begin)));
  });
}

}  // namespace tilekit
