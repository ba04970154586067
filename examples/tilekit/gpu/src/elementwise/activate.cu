// The activations. They need no function but exp, which compilers expand without a vendor's maths library.
#include "elementwise/kernels.h"
#include "quads.cuh"

namespace tilekit::gpu {

__device__ inline float logistic(float x) { return 1 / (1 + expf(-x)); }

// Near 0 the closed form loses its digits to cancellation, so there it is the Taylor series.
__device__ inline float hyperbolic_tangent(float x) {
  const float square = x * x;
  if (square < 1 / 16.f) return x + x * square * (-1 / 3.f + square * (2 / 15.f + square * (-17 / 315.f)));
  return copysignf(1 - 2 / (expf(2 * fabsf(x)) + 1), x);
}

// Through the erfc of Abramowitz and Stegun, formula 7.1.26, which is within 1.5e-7.
__device__ inline float normal_cdf(float x) {
  const float z = fabsf(x) * 0.70710678f, t = 1 / (1 + 0.3275911f * z);
  const float series =
      t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
  const float tail = 0.5f * series * expf(-z * z);
  return x < 0 ? tail : 1 - tail;
}

// The usual (1 + tanh u) / 2, which is the logistic function of 2u. The first factor is 2 sqrt(2 / pi).
__device__ inline float rough_normal_cdf(float x) {
  return logistic(1.59576912f * x * (1 + 0.044715f * x * x));
}

// x times a gate that closes as x falls. At -infinity the plain product would be NaN, and the limit is 0.
__device__ inline float gated(float x, float gate) { return gate == 0 ? 0 : x * gate; }

template <Activation kActivation>
__device__ float apply(float x) {
  if constexpr (kActivation == Activation::relu) return x < 0 ? 0 : x;
  if constexpr (kActivation == Activation::sigmoid) return logistic(x);
  if constexpr (kActivation == Activation::tanh) return hyperbolic_tangent(x);
  if constexpr (kActivation == Activation::silu) return gated(x, logistic(x));
  if constexpr (kActivation == Activation::gelu) return gated(x, normal_cdf(x));
  if constexpr (kActivation == Activation::gelu_tanh) return gated(x, rough_normal_cdf(x));
}

template <Activation kActivation>
__global__ void __launch_bounds__(kThreads) activate_kernel(const float* x, float* out, int64_t count) {
  const auto f = [](float item) { return apply<kActivation>(item); };
  const auto on_quad = [&](int64_t i) {
    const Quad in = quad_at(x + i);
    quad_at(out + i) = {f(in.x), f(in.y), f(in.z), f(in.w)};
  };
  walk(count, is_aligned(x) && is_aligned(out), on_quad, [&](int64_t i) { out[i] = f(x[i]); });
}

void launch_activate(Activation activation, const float* x, float* out, int64_t count, Stream stream) {
  void (*const kernels[])(const float*, float*, int64_t) = {
      activate_kernel<Activation::relu>, activate_kernel<Activation::sigmoid>,
      activate_kernel<Activation::tanh>, activate_kernel<Activation::silu>,
      activate_kernel<Activation::gelu>, activate_kernel<Activation::gelu_tanh>};
  launch(kernels[static_cast<int>(activation)], flat_launch(count, stream), x, out, count);
}

}  // namespace tilekit::gpu
