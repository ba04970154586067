#include "tilekit/normalization.h"

#include "rows/kernels.h"
#include "rows/rows.h"

namespace tilekit {
namespace {

AsFloats parameter(const char* op, const char* name, Input values, size_t count, const Rows& rows) {
  require_floating(op, name, values.type);
  require_disjoint(op, rows.written, optional_region(op, name, values, count));
  return AsFloats(values, count);
}

void require_epsilon(const char* op, float epsilon) {
  require(epsilon >= 0, op, "epsilon must be 0 or more");
}

void normalize_rows(const char* op, decltype(portable::rms_norm_row)* kernel, const Rows& rows,
                    const NormOptions& options) {
  require_epsilon(op, options.epsilon);
  const AsFloats weight = parameter(op, "weight", options.weight, rows.size, rows);
  const AsFloats bias = parameter(op, "bias", options.bias, rows.size, rows);
  const NormParameters parameters{weight.data(), bias.data(), options.epsilon};
  rows.for_each([&](size_t, const float* x, float* y) { kernel(rows.size, x, y, parameters); });
}

}  // namespace

void layer_norm_direct(size_t rows, size_t columns, Input x, Output y, const NormOptions& options) {
  const char* const op = "layer_norm";
  const Rows all(op, rows, columns, x, options.ldx, y, options.ldy);
  normalize_rows(op, TILEKIT_DISPATCH(layer_norm_row), all, options);
}

void rms_norm_direct(size_t rows, size_t columns, Input x, Output y, const NormOptions& options) {
  const char* const op = "rms_norm";
  const Rows all(op, rows, columns, x, options.ldx, y, options.ldy);
  normalize_rows(op, TILEKIT_DISPATCH(rms_norm_row), all, options);
}

void batch_norm_direct(size_t batch, size_t channels, size_t pixels, Input x, Input mean, Input variance,
                       Output y, const NormOptions& options) {
  const char* const op = "batch_norm";
  const bool channels_last = pixels == 1;
  const Rows rows(op, channels_last ? batch : checked_product(op, {batch, channels}),
                  channels_last ? channels : pixels, x, options.ldx, y, options.ldy);
  require_epsilon(op, options.epsilon);
  if (rows.count == 0) return;
  require(mean.data && variance.data, op, "the mean or the variance is null");
  const AsFloats means = parameter(op, "mean", mean, channels, rows);
  const AsFloats variances = parameter(op, "variance", variance, channels, rows);
  const AsFloats weights = parameter(op, "weight", options.weight, channels, rows);
  const AsFloats biases = parameter(op, "bias", options.bias, channels, rows);

  const Scratch scratch(channels * sizeof(float));
  float* const scales = scratch.as<float>();
  for (size_t channel = 0; channel < channels; ++channel) {
    const float weight = weights.data() ? weights.data()[channel] : 1;
    scales[channel] = weight / __builtin_sqrtf(variances.data()[channel] + options.epsilon);
  }

  if (channels_last) {
    const auto kernel = TILEKIT_DISPATCH(rescale_pixel);
    return rows.for_each([&](size_t, const float* from, float* to) {
      kernel(channels, from, to, means.data(), scales, biases.data());
    });
  }
  const auto kernel = TILEKIT_DISPATCH(rescale_channel);
  rows.for_each([&](size_t row, const float* from, float* to) {
    const size_t channel = row % channels;
    const float bias = biases.data() ? biases.data()[channel] : 0;
    kernel(pixels, from, to, means.data()[channel], scales[channel], bias);
  });
}

}  // namespace tilekit
