#pragma once

#include "core/floats.h"
#include "tilekit/threads.h"

namespace tilekit {

// The input and the output of an operator that makes each row from the same row alone.
struct Rows {
  size_t count, size;
  Input x;
  Output y;
  size_t ldx, ldy;
  Region written;

  // Checks the arguments. A stride of 0 stands for `columns`.
  Rows(const char* op, size_t rows, size_t columns, Input from, size_t from_stride, Output to,
       size_t to_stride)
      : count(columns ? rows : 0),
        size(columns),
        x(from),
        y(to),
        ldx(from_stride ? from_stride : columns),
        ldy(to_stride ? to_stride : columns),
        written(matrix_region(op, "y", {y.data, y.type}, rows, columns, ldy)) {
    require_floating(op, "x", x.type);
    require_floating(op, "y", y.type);
    require_same_or_disjoint(op, written, matrix_region(op, "x", x, rows, columns, ldx));
  }

  // Calls body(row, const float* x, float* y) on the threads. The two pointers may be equal.
  template <class Body>
  void for_each(const Body& body) const {
    if (count == 0) return;
    const auto convert = TILEKIT_DISPATCH(convert_row);
    const bool widens = x.type != DType::f32, narrows = y.type != DType::f32;
    parallel_for(count, divide_up(kElementsPerTask, size), [&](size_t begin, size_t end) {
      const Scratch scratch((widens || narrows ? size : 1) * sizeof(float));
      float* const staged = scratch.as<float>();
      for (size_t row = begin; row < end; ++row) {
        const Input from = advance(x, row * ldx);
        const Output to = advance(y, row * ldy);
        if (widens) convert(size, from, staged);
        body(row, widens ? staged : static_cast<const float*>(from.data),
             narrows ? staged : static_cast<float*>(to.data));
        if (narrows) convert(size, staged, to);
      }
    });
  }
};

}  // namespace tilekit
