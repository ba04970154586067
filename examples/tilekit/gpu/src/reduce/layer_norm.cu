// Layer normalisation. The variance is that of the centred items, since mean(x²) - mean(x)² cancels. Items
// are measured from the row's first, so that a mean far larger than the spread costs no digits either.
#include "reduce/block.cuh"

namespace tilekit::gpu {

__global__ void __launch_bounds__(kThreads)
    layer_norm_kernel(Rows rows, const float* scale, const float* shift, float epsilon) {
  __shared__ BlockReduction<Add> sum_of_items, sum_of_squares;
  const float* x = row_of(rows.x, blockIdx.x, rows.x_stride);
  float* out = row_of(rows.out, blockIdx.x, rows.out_stride);

  const float origin = x[0];
  float sum = 0;
  for_each_column(rows, [&](int i) { sum += x[i] - origin; });
  const float mean = sum_of_items(sum) / rows.columns;
  const auto centred = [&](int i) { return (x[i] - origin) - mean; };

  float squares = 0;
  for_each_column(rows, [&](int i) { squares += centred(i) * centred(i); });
  const float factor = 1 / sqrtf(sum_of_squares(squares) / rows.columns + epsilon);
  for_each_column(
      rows, [&](int i) { out[i] = centred(i) * factor * (scale ? scale[i] : 1) + (shift ? shift[i] : 0); });
}

void launch_layer_norm(Rows rows, const float* scale, const float* shift, float epsilon, Stream stream) {
  launch(layer_norm_kernel, {{rows.count}, {kThreads}, stream}, rows, scale, shift, epsilon);
}

}  // namespace tilekit::gpu
