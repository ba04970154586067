// Conversion and quantisation of one row. What is read is float or bf16.
#pragma once

#include "core/dispatch.h"
#include "core/sizes.h"
#include "tilekit/types.h"

namespace tilekit {

// clang-format off
TILEKIT_DECLARE_KERNELS(
  void convert_row(size_t count, Input from, Output to);
  float quantize_row(size_t count, Input from, std::int8_t* to);  // returns the scale
)
// clang-format on

}  // namespace tilekit
