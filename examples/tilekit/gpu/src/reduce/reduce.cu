// Sum and maximum. Each block leaves one partial result, and a second launch of one block reduces those.
#include "reduce/block.cuh"

namespace tilekit::gpu {

static_assert(kMostBlocks <= 4 * kThreads, "the second launch must have one block");

template <class Operation>
__global__ void __launch_bounds__(kThreads)
    reduce_kernel(const float* __restrict__ x, int64_t count, float* __restrict__ partials) {
  __shared__ BlockReduction<Operation> over_block;
  float mine = Operation::kIdentity;
  const auto on_quad = [&](int64_t i) {
    const Quad in = quad_at(x + i);
    const float low = Operation::combine(in.x, in.y), high = Operation::combine(in.z, in.w);
    mine = Operation::combine(mine, Operation::combine(low, high));
  };
  walk(count, is_aligned(x), on_quad, [&](int64_t i) { mine = Operation::combine(mine, x[i]); });

  const float result = over_block(mine);
  if (threadIdx.x == 0) partials[blockIdx.x] = result;
}

int partial_results(int64_t count) { return flat_launch(count, nullptr).grid.x; }

template <class Operation>
void launch_reduce(const float* x, int64_t count, float* partials, Stream stream) {
  launch(reduce_kernel<Operation>, flat_launch(count, stream), x, count, partials);
}

template void launch_reduce<Add>(const float*, int64_t, float*, Stream);
template void launch_reduce<Larger>(const float*, int64_t, float*, Stream);

}  // namespace tilekit::gpu
