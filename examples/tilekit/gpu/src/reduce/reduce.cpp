#include "tilekit/gpu/reduce.h"

#include <cmath>
#include <stdexcept>

#include "host/arguments.h"
#include "host/scratch.h"
#include "reduce/kernels.h"

namespace tilekit::gpu {
namespace {

template <class Operation>
void reduce(const float* x, int64_t count, float* result, Stream stream) {
  const Argument input("x", x, count), output("result", result, 1);
  output.require_apart_from(input);

  const int partial_count = partial_results(count);
  if (partial_count == 1) return launch_reduce<Operation>(x, count, result, stream);
  const Scratch partials(partial_count, stream);
  launch_reduce<Operation>(x, count, partials.data(), stream);
  launch_reduce<Operation>(partials.data(), partial_count, result, stream);
}

// Checks the arguments of an operator on rows, and then calls `launch` with the rows.
template <class Function>
void on_rows(Matrix<const float> x, const float* scale, const float* shift, Matrix<float> out,
             Function launch) {
  const Argument input("x", x), output("out", out);
  output.require_shape(x.rows, x.columns);
  output.require_same_as_or_apart_from(input);
  if (scale != nullptr) output.require_apart_from({"scale", scale, x.columns});
  if (shift != nullptr) output.require_apart_from({"shift", shift, x.columns});

  for_each_slab(x.rows, x.columns, [&](int64_t top, int rows) {
    launch(Rows{x.data + top * x.stride, out.data + top * out.stride, rows, int(x.columns), int(x.stride),
                int(out.stride)});
  });
}

void check_epsilon(float epsilon) {
  if (!std::isfinite(epsilon) || epsilon < 0) {
    throw std::invalid_argument("epsilon is negative or not finite");
  }
}

}  // namespace

void sum(const float* x, int64_t count, float* result, Stream stream) {
  reduce<Add>(x, count, result, stream);
}

void max(const float* x, int64_t count, float* result, Stream stream) {
  reduce<Larger>(x, count, result, stream);
}

void softmax(Matrix<const float> x, Matrix<float> out, Stream stream) {
  on_rows(x, nullptr, nullptr, out, [&](Rows rows) { launch_softmax(rows, stream); });
}

void layer_norm(Matrix<const float> x, const float* scale, const float* shift, Matrix<float> out,
                float epsilon, Stream stream) {
  check_epsilon(epsilon);
  on_rows(x, scale, shift, out, [&](Rows rows) { launch_layer_norm(rows, scale, shift, epsilon, stream); });
}

void rms_norm(Matrix<const float> x, const float* scale, Matrix<float> out, float epsilon, Stream stream) {
  check_epsilon(epsilon);
  on_rows(x, scale, nullptr, out, [&](Rows rows) { launch_rms_norm(rows, scale, epsilon, stream); });
}

}  // namespace tilekit::gpu
