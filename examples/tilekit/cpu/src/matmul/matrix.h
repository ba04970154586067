// Copies of a matrix in another order or type, for the operands that the kernels do not take as they are.
#pragma once

#include <memory>
#include <vector>

#include "core/floats.h"
#include "core/sizes.h"
#include "tilekit/types.h"

namespace tilekit {

// Row-major. It owns its elements only if it came from one of the functions below.
struct Matrix {
  Input elements;
  size_t rows, columns, stride;
  std::shared_ptr<void> storage = nullptr;
  std::vector<float> scales = {};  // of each row, if it was quantised

  Input row(size_t index) const { return advance(elements, index * stride); }
};

// The fewest elements whose copying is worth a thread.
inline constexpr size_t kCopyGrain = 1 << 15;

constexpr bool is_floating(DType type) { return type == DType::f32 || type == DType::bf16; }

Matrix transposed(const Matrix& matrix);

// From float or bf16. Converting to int8 quantises each row.
Matrix converted(const Matrix& matrix, DType type);

void quantize_rows(const Matrix& matrix, std::int8_t* quantized, float* scales);

}  // namespace tilekit
