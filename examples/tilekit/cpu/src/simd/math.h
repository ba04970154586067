// Elementary functions and activations on vectors. A NaN comes out as a NaN.
#pragma once

#include "simd/simd.h"

namespace tilekit::TILEKIT_ISA {

// The coefficients go from the constant term up.
template <class... Higher>
inline Floats polynomial(Floats x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return broadcast(constant);
  } else {
    return multiply_add(polynomial(x, higher...), x, broadcast(constant));
  }
}

// 2^n * e^r, with |r| at most ln(2) / 2. A result too small to be a normal float is 0.
inline Floats exp(Floats x) {
  constexpr float kLn2High = 0x1.62ep-1f, kLn2Low = 0x1.0bfbe8p-15f;
  const Floats shifted = multiply_add(x, broadcast(1.44269504f), broadcast(kRounder));
  const Floats n = shifted - kRounder;
  const Floats r = multiply_add(n, broadcast(-kLn2Low), multiply_add(n, broadcast(-kLn2High), x));
  const Floats series = polynomial(r, 1.f, 1.f, 1.f / 2, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720, 1.f / 5040);
  const Floats result = Floats(Words(series) + (Words(shifted) << 23));
  return x < -87.33f ? Floats{} : x < 88.72283f ? result : x + __builtin_inff();
}

inline Floats sigmoid(Floats x) { return 1.f / (1.f + exp(-x)); }

inline Floats tanh(Floats x) {
  const Floats near_zero = x * polynomial(x * x, 1.f, -1.f / 3, 2.f / 15, -17.f / 315, 62.f / 2835);
  return abs(x) < 0.3f ? near_zero : 1.f - 2.f / (exp(x + x) + 1.f);
}

// P(X < x) for a standard normal X, from Abramowitz and Stegun's formula 7.1.26 for erf.
inline Floats normal_cdf(Floats x) {
  const Floats z = abs(x) * 0.70710678f;
  const Floats t = 1.f / multiply_add(z, broadcast(0.3275911f), broadcast(1.f));
  const Floats series = polynomial(t, 0.254829592f, -0.284496736f, 1.421413741f, -1.453152027f, 1.061405429f);
  const Floats tail = 0.5f * t * series * exp(-z * z);
  return x < 0.f ? tail : 1.f - tail;
}

inline Floats activate(Floats x, Activation activation) {
  switch (activation) {
    case Activation::none:
      break;
    case Activation::relu:
      return max(Floats{}, x);
    case Activation::gelu:
      return x * normal_cdf(x);
    case Activation::gelu_tanh:  // (1 + tanh(u)) / 2 is sigmoid(2u)
      return x * sigmoid(x * polynomial(x * x, 1.59576912f, 1.59576912f * 0.044715f));
    case Activation::silu:
      return x * sigmoid(x);
    case Activation::sigmoid:
      return sigmoid(x);
    case Activation::tanh:
      return tanh(x);
  }
  return x;
}

}  // namespace tilekit::TILEKIT_ISA
