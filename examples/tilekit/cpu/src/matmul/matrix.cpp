#include "matmul/matrix.h"

#include <algorithm>

#include "core/memory.h"
#include "matmul/convert_kernels.h"
#include "tilekit/threads.h"

namespace tilekit {
namespace {

void for_each_row(const Matrix& matrix, const auto& body) {
  const size_t grain = divide_up(kCopyGrain, std::max<size_t>(matrix.columns, 1));
  parallel_for(matrix.rows, grain, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) body(row);
  });
}

Matrix blank(DType type, size_t rows, size_t columns) {
  std::shared_ptr<void> storage = allocate(rows * columns * size_of(type));
  return {{storage.get(), type}, rows, columns, columns, std::move(storage)};
}

// A band of rows at a time, so that the lines which it reads stay in cache until they are used up.
template <class T>
void transpose(const Matrix& matrix, void* result) {
  constexpr size_t kBand = 8;
  const size_t rows = matrix.rows, stride = matrix.stride;
  const T* from = static_cast<const T*>(matrix.elements.data);
  T* to = static_cast<T*>(result);
  parallel_for(matrix.columns, divide_up(kCopyGrain, rows), [=](size_t begin, size_t end) {
    for (size_t first = begin; first < end; first += kCacheLine) {
      for (size_t band = 0; band < rows; band += kBand) {
        for (size_t column = first; column < std::min(end, first + kCacheLine); ++column) {
          for (size_t row = band; row < std::min(rows, band + kBand); ++row) {
            to[column * rows + row] = from[row * stride + column];
          }
        }
      }
    }
  });
}

}  // namespace

Matrix transposed(const Matrix& matrix) {
  const DType type = matrix.elements.type;
  Matrix result = blank(type, matrix.columns, matrix.rows);
  const auto copy = type == DType::f32    ? transpose<float>
                    : type == DType::bf16 ? transpose<bf16>
                                          : transpose<std::int8_t>;
  if (matrix.rows > 0) copy(matrix, result.storage.get());
  return result;
}

Matrix converted(const Matrix& matrix, DType type) {
  Matrix result = blank(type, matrix.rows, matrix.columns);
  if (type == DType::i8) {
    result.scales.resize(matrix.rows);
    quantize_rows(matrix, static_cast<std::int8_t*>(result.storage.get()), result.scales.data());
  } else if (matrix.columns > 0) {
    for_each_row(matrix, [&](size_t row) {
      const Output to = advance(Output{result.storage.get(), type}, row * result.stride);
      TILEKIT_DISPATCH(convert_row(matrix.columns, matrix.row(row), to));
    });
  }
  return result;
}

void quantize_rows(const Matrix& matrix, std::int8_t* quantized, float* scales) {
  if (matrix.columns == 0) return static_cast<void>(std::fill_n(scales, matrix.rows, 0.f));
  for_each_row(matrix, [&](size_t row) {
    scales[row] =
        TILEKIT_DISPATCH(quantize_row(matrix.columns, matrix.row(row), quantized + row * matrix.columns));
  });
}

}  // namespace tilekit
