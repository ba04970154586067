// Pooling of images, with the sizes and the edge rules of PyTorch.
#pragma once

#include <cstddef>
#include <optional>

#include "tilekit/types.h"

namespace tilekit {

struct Extent {
  std::size_t height, width;

  bool operator==(const Extent&) const = default;
};

struct PoolWindow {
  Extent size;
  Extent stride = size;
  Extent padding = {0, 0};  // on each side; at most half the size
  Extent dilation = {1, 1};
  bool ceil_mode = false;  // whether a last window may hang over the edge
};

// What an average is divided by.
struct AverageOptions {
  bool count_padding = true;
  std::optional<float> divisor = std::nullopt;  // in place of any count
};

// The size of a pooled image. Throws std::invalid_argument for a bad window, or if not even one fits.
Extent pooled_extent(Extent image, const PoolWindow& window);

// x is images x height x width x depth, and y the same with the pooled extent. So NCHW is N * C images of
// depth 1, and channels-last is N images of depth C. Both are float or bf16, and must not overlap.
// A window that holds a NaN gives NaN.
void max_pool_direct(std::size_t images, Extent image, std::size_t depth, Input x, Output y,
                     const PoolWindow& window);
void average_pool_direct(std::size_t images, Extent image, std::size_t depth, Input x, Output y,
                         const PoolWindow& window, const AverageOptions& options = {});

}  // namespace tilekit
