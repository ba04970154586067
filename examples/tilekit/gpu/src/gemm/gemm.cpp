#include "tilekit/gpu/gemm.h"

#include <stdexcept>
#include <type_traits>

#include "gemm/steps.h"
#include "host/arguments.h"

namespace tilekit::gpu {
namespace {

template <class T>
auto launcher_of(Step step) -> void (*)(const Gemm<T>&) {
  if constexpr (!std::is_same_v<T, Half>) {
    if (step == Step::naive) return launch_naive;
    if (step == Step::tiled) return launch_tiled;
    if (step == Step::double_buffered) return launch_double_buffered;
    if (step == Step::register_tiled) return launch_register_tiled;
  }
  if constexpr (!std::is_same_v<T, float>) {
    if (step == Step::matrix_cores) return launch_matrix_cores;
    if (step == Step::assembly) return launch_assembly;
    if (step == Step::pipelined) return launch_pipelined;
  }
  throw std::invalid_argument("there is no step " + std::to_string(static_cast<int>(step)) +
                              " for this type: fp32 has steps 1 to 4, fp16 has 5 to 7, and INT8 has 1 to 7");
}

template <class T>
void multiply(Step step, Matrix<const T> a, Matrix<const T> b, Matrix<Sum<T>> c, Stream stream) {
  const auto launcher = launcher_of<T>(step);
  const Argument left("a", a), right("b", b), product("c", c);
  right.require_shape(b.rows, a.columns);
  product.require_shape(a.rows, b.rows);
  product.require_apart_from(left);
  product.require_apart_from(right);
  if (std::is_same_v<T, int8_t> && a.columns > kMaxInt8Depth) {
    throw std::invalid_argument("k is above " + std::to_string(kMaxInt8Depth) + ", so a sum could overflow");
  }

  for_each_slab(c.rows, c.columns, [&](int64_t top, int rows) {
    const Shape shape{rows, int(c.columns), int(a.columns), int(a.stride), int(b.stride), int(c.stride)};
    launcher({a.data + top * a.stride, b.data, c.data + top * c.stride, shape, stream});
  });
}

}  // namespace

void gemm(Step step, Matrix<const float> a, Matrix<const float> b, Matrix<float> c, Stream stream) {
  multiply(step, a, b, c, stream);
}

void gemm(Step step, Matrix<const Half> a, Matrix<const Half> b, Matrix<float> c, Stream stream) {
  multiply(step, a, b, c, stream);
}

void gemm(Step step, Matrix<const int8_t> a, Matrix<const int8_t> b, Matrix<int32_t> c, Stream stream) {
  multiply(step, a, b, c, stream);
}

}  // namespace tilekit::gpu
