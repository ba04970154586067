// Softmax in two passes over a row. In the first a thread keeps its largest item so far, and its sum relative
// to that, so no exponential can overflow.
#include "reduce/block.cuh"

namespace tilekit::gpu {

__global__ void __launch_bounds__(kThreads) softmax_kernel(Rows rows) {
  __shared__ BlockReduction<Larger> largest_of;
  __shared__ BlockReduction<Add> sum_of;
  const float* x = row_of(rows.x, blockIdx.x, rows.x_stride);
  float* out = row_of(rows.out, blockIdx.x, rows.out_stride);

  // The lowest finite float. Starting from -infinity, a masked item would give exp(-inf + inf).
  float my_largest = -0x1.fffffep127f, my_sum = 0;
  for_each_column(rows, [&](int i) {
    const float largest = Larger::combine(my_largest, x[i]);
    my_sum = my_sum * expf(my_largest - largest) + expf(x[i] - largest);
    my_largest = largest;
  });
  const float largest = largest_of(my_largest);
  const float factor = 1 / sum_of(my_sum * expf(my_largest - largest));
  for_each_column(rows, [&](int i) { out[i] = expf(x[i] - largest) * factor; });
}

void launch_softmax(Rows rows, Stream stream) {
  launch(softmax_kernel, {{rows.count}, {kThreads}, stream}, rows);
}

}  // namespace tilekit::gpu
