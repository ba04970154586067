#include <stdexcept>

#include "elementwise/kernels.h"
#include "host/arguments.h"

namespace tilekit::gpu {

void activate(Activation activation, const float* x, float* out, int64_t count, Stream stream) {
  if (activation < Activation::relu || activation > Activation::gelu_tanh) {
    throw std::invalid_argument("there is no activation " + std::to_string(static_cast<int>(activation)));
  }
  const Argument input("x", x, count), output("out", out, count);
  output.require_same_as_or_apart_from(input);
  if (count > 0) launch_activate(activation, x, out, count, stream);
}

void add(const float* x, const float* y, float* out, int64_t count, Stream stream) {
  const Argument left("x", x, count), right("y", y, count), output("out", out, count);
  output.require_same_as_or_apart_from(left);
  output.require_same_as_or_apart_from(right);
  if (count > 0) launch_add(x, y, out, count, stream);
}

void transpose(Matrix<const float> x, Matrix<float> out, Stream stream) {
  const Argument input("x", x), output("out", out);
  output.require_shape(x.columns, x.rows);
  output.require_apart_from(input);
  for_each_slab(x.rows, x.columns, [&](int64_t top, int rows) {
    launch_transpose({x.data + top * x.stride, rows, x.columns, x.stride},
                     {out.data + top, out.rows, rows, out.stride}, stream);
  });
}

}  // namespace tilekit::gpu
