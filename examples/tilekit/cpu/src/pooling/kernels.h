#pragma once

#include "core/dispatch.h"
#include "core/sizes.h"
#include "tilekit/pooling.h"

namespace tilekit {

// What one window covers along one axis.
struct Coverage {
  size_t first, count;  // the pixels that lie inside the image
  float divisor;        // this axis's share in the divisor of an average
};

struct Pooling {
  bool average;
  Input x;
  Output y;
  Extent image, pooled;
  size_t depth;
  PoolWindow window;
  const Coverage* rows;  // one for each pooled row
  const Coverage* columns;
};

// Makes the pooled rows from `begin` to `end`, which are counted through all images.
TILEKIT_DECLARE_KERNELS(void pool_rows(const Pooling& pooling, size_t begin, size_t end);)

}  // namespace tilekit
