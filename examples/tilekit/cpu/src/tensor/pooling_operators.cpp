#include "tensor/result.h"
#include "tilekit/operators.h"

namespace tilekit {
namespace {

// Calls direct(images, image, depth, x, y).
Tensor pool_images(const char* op, const Tensor& x, const PoolWindow& window, const Destination& out,
                   const auto& direct) {
  require_rank(op, "x", x, 2);
  const Extent image{std::size_t(x.shape()[-2]), std::size_t(x.shape()[-1])},
      pooled = pooled_extent(image, window);
  Dims shape = x.shape();
  shape[-2] = pooled.height;
  shape[-1] = pooled.width;

  const bool channels_last = x.rank() == 4 && is_channels_last(x);
  const auto strides_for = channels_last ? channels_last_strides : contiguous_strides;
  Result result(op, out, x.type(), shape, strides_for(shape));
  const Tensor input = x.with_strides(strides_for(x.shape()));
  result.insist_on_strides();
  result.keep_apart_from(input);
  direct(channels_last ? shape[0] : shape.before(-2).product(), image, channels_last ? shape[1] : 1,
         input.input(), result.target().output());
  return result.finish();
}

}  // namespace

Tensor max_pool(const Tensor& x, const PoolWindow& window, const Destination& out) {
  return pool_images("max_pool", x, window, out, [&](auto... arrays) { max_pool_direct(arrays..., window); });
}

Tensor average_pool(const Tensor& x, const PoolWindow& window, const AverageOptions& options,
                    const Destination& out) {
  return pool_images("average_pool", x, window, out,
                     [&](auto... arrays) { average_pool_direct(arrays..., window, options); });
}

}  // namespace tilekit
