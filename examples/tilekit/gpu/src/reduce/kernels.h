// Launches of the reduction kernels. The arguments have been checked.
#pragma once

#include "tilekit/gpu/types.h"

namespace tilekit::gpu {

struct Add;
struct Larger;

// How many partial results one launch leaves of `count` items. If there is only one, it is the result.
int partial_results(int64_t count);

template <class Operation>
void launch_reduce(const float* x, int64_t count, float* partials, Stream stream);

// The rows of an operator that gives each to one block. There is at least one, and it is not empty.
struct Rows {
  const float* x;
  float* out;
  int count, columns;
  int x_stride, out_stride;
};

void launch_softmax(Rows rows, Stream stream);
void launch_layer_norm(Rows rows, const float* scale, const float* shift, float epsilon, Stream stream);
void launch_rms_norm(Rows rows, const float* scale, float epsilon, Stream stream);

}  // namespace tilekit::gpu
