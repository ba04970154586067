#include "tilekit/softmax.h"

#include "rows/kernels.h"
#include "rows/rows.h"

namespace tilekit {
namespace {

// Each row is a matrix of length x inner. A task gathers a narrow strip of one, which stays in the cache.
void softmax_strips(const Rows& rows, size_t length, size_t inner) {
  constexpr size_t kStripWidth = 64;
  const size_t strips = divide_up(inner, kStripWidth), largest = length * std::min(inner, kStripWidth);
  const auto convert = TILEKIT_DISPATCH(convert_row);
  parallel_for(rows.count * strips, divide_up(kElementsPerTask, largest), [&](size_t begin, size_t end) {
    const Scratch scratch(largest * sizeof(float));
    float* const strip = scratch.as<float>();
    for (size_t task = begin; task < end; ++task) {
      const size_t row = task / strips, first = task % strips * kStripWidth;
      const size_t width = std::min(kStripWidth, inner - first);
      const Input x = advance(rows.x, row * rows.ldx + first);
      const Output y = advance(rows.y, row * rows.ldy + first);
      for (size_t i = 0; i < length; ++i) convert(width, advance(x, i * inner), strip + i * width);
      TILEKIT_DISPATCH(softmax_columns(length, width, strip));
      for (size_t i = 0; i < length; ++i) convert(width, strip + i * width, advance(y, i * inner));
    }
  });
}

}  // namespace

void softmax_direct(size_t rows, size_t columns, Input x, Output y, const SoftmaxOptions& options) {
  const char* const op = "softmax";
  const Rows all(op, rows, checked_product(op, {columns, options.inner}), x, options.ldx, y, options.ldy);
  if (all.count == 0) return;
  if (options.inner > 1) return softmax_strips(all, columns, options.inner);
  const auto kernel = TILEKIT_DISPATCH(softmax_row);
  all.for_each([&](size_t, const float* from, float* to) { kernel(columns, from, to); });
}

}  // namespace tilekit
