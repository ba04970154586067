// Normalisation for inference. Every array is float or bf16, and y may be x itself.
#pragma once

#include <cstddef>

#include "tilekit/types.h"

namespace tilekit {

// What follows the normalisation is y = normalised * weight + bias.
struct NormOptions {
  Input weight = {};  // one for each column or channel, or left out
  Input bias = {};
  float epsilon = 1e-5f;
  std::size_t ldx = 0;  // elements from one row to the next; 0 if there is no gap
  std::size_t ldy = 0;
};

// (x - mean) / sqrt(variance + epsilon) along each row. A row that holds NaN or an infinity becomes NaN.
void layer_norm_direct(std::size_t rows, std::size_t columns, Input x, Output y,
                       const NormOptions& options = {});

// x / sqrt(mean(x^2) + epsilon) along each row. A row that holds NaN becomes NaN. An infinity becomes NaN,
// and makes the rest of its row 0.
void rms_norm_direct(std::size_t rows, std::size_t columns, Input x, Output y,
                     const NormOptions& options = {});

// (x - mean) / sqrt(variance + epsilon), with a given mean and variance for each channel.
// x is batch x channels x pixels. For channels-last images, count their pixels into `batch` and pass 1.
// A row is the pixels of one channel, or all channels if `pixels` is 1.
void batch_norm_direct(std::size_t batch, std::size_t channels, std::size_t pixels, Input x, Input mean,
                       Input variance, Output y, const NormOptions& options = {});

}  // namespace tilekit
