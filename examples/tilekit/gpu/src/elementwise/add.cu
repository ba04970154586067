#include "elementwise/kernels.h"
#include "quads.cuh"

namespace tilekit::gpu {

__global__ void __launch_bounds__(kThreads)
    add_kernel(const float* x, const float* y, float* out, int64_t count) {
  const auto add_quad = [&](int64_t i) {
    const Quad a = quad_at(x + i), b = quad_at(y + i);
    quad_at(out + i) = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
  };
  const auto add_item = [&](int64_t i) { out[i] = x[i] + y[i]; };
  walk(count, is_aligned(x) && is_aligned(y) && is_aligned(out), add_quad, add_item);
}

void launch_add(const float* x, const float* y, float* out, int64_t count, Stream stream) {
  launch(add_kernel, flat_launch(count, stream), x, y, out, count);
}

}  // namespace tilekit::gpu
