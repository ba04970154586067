#include "reduce/block.cuh"

namespace tilekit::gpu {

__global__ void __launch_bounds__(kThreads) rms_norm_kernel(Rows rows, const float* scale, float epsilon) {
  __shared__ BlockReduction<Add> sum_of;
  const float* x = row_of(rows.x, blockIdx.x, rows.x_stride);
  float* out = row_of(rows.out, blockIdx.x, rows.out_stride);

  float squares = 0;
  for_each_column(rows, [&](int i) { squares += x[i] * x[i]; });
  const float factor = 1 / sqrtf(sum_of(squares) / rows.columns + epsilon);
  for_each_column(rows, [&](int i) { out[i] = x[i] * factor * (scale ? scale[i] : 1); });
}

void launch_rms_norm(Rows rows, const float* scale, float epsilon, Stream stream) {
  launch(rms_norm_kernel, {{rows.count}, {kThreads}, stream}, rows, scale, epsilon);
}

}  // namespace tilekit::gpu
