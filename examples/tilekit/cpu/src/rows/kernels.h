// The arithmetic of softmax and normalisation. Each y may be its x, and each weight or bias may be null.
#pragma once

#include "core/dispatch.h"
#include "core/sizes.h"

namespace tilekit {

struct NormParameters {
  const float* weight;
  const float* bias;
  float epsilon;
};

// clang-format off
TILEKIT_DECLARE_KERNELS(
  void softmax_row(size_t size, const float* x, float* y);
  void softmax_columns(size_t rows, size_t columns, float* matrix);

  void layer_norm_row(size_t size, const float* x, float* y, const NormParameters& parameters);
  void rms_norm_row(size_t size, const float* x, float* y, const NormParameters& parameters);

  // (x - mean) * scale + bias, for a row of one channel and for a row with one element of each.
  void rescale_channel(size_t size, const float* x, float* y, float mean, float scale, float bias);
  void rescale_pixel(size_t size, const float* x, float* y, const float* mean, const float* scale,
                     const float* bias);
)
// clang-format on

}  // namespace tilekit
