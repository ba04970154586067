// What the two attention kernels share: the online softmax, and the reading of rows of any type.
#pragma once

#include <algorithm>
#include <cfloat>
#include <new>

#include "attention/kernels.h"
#include "core/floats.h"
#include "simd/math.h"

namespace tilekit::TILEKIT_ISA {

inline constexpr float kHidden = -__builtin_inff();  // the score of a key that a query must not see

// e^x for x up to 0, in half the instructions of exp(): 2^n * 2^f, with a minimax polynomial for |f| <= 1/2.
// At the lower bound the exponent bits of 2^n are all 0, and so the result is exactly 0.
inline Floats exp_up_to_zero(Floats x) {
  const Floats log2_e = broadcast(1.44269504f), biased_rounder = broadcast(kRounder + 127);
  x = max(broadcast(-88.f), x);
  const Floats biased_n = multiply_add(x, log2_e, biased_rounder);
  const Floats f = multiply_add(x, log2_e, biased_rounder - biased_n);
  return polynomial(f, 1.f, 0.693147004f, 0.240222424f, 0.0555073358f, 0.00967151299f, 0.00132647273f) *
         Floats(Words(biased_n) << 23);
}

// A softmax that meets its scores block by block. Weights are relative to the largest score so far, so
// whatever was summed before shrinks when a larger one turns up.
struct OnlineSoftmax {
  Floats largest = broadcast(-FLT_MAX);  // finite, so that a block of hidden keys weighs 0 and not NaN
  Floats total = {};

  // Returns the factor by which earlier sums shrink.
  Floats raise_to(Floats block_largest) {
    const Floats before = std::exchange(largest, max(block_largest, largest));
    const Floats shrink = exp_up_to_zero(before - largest);
    total *= shrink;
    return shrink;
  }

  // Turns vectors of scores, `step` floats apart, into weights.
  void weigh(float* scores, size_t vectors, size_t step) {
    const Floats shift = largest;
    Floats sum = {};
    for (size_t i = 0; i < vectors; ++i) {
      const Floats weights = exp_up_to_zero(load(scores + i * step) - shift);
      store(scores + i * step, weights);
      sum += weights;
    }
    total += sum;
  }
};

// A query that saw no key has sums of 0, and keeps them.
inline Floats reciprocal_of_total(Floats total) { return total == 0.f ? Floats{} : 1.f / total; }

inline Floats load_floats(Input row, size_t first, size_t count) {
  if (row.type == DType::f32) return load(static_cast<const float*>(row.data) + first, count);
  return load(static_cast<const bf16*>(row.data) + first, count);
}

inline void store_floats(Output row, size_t first, Floats values, size_t count) {
  if (row.type == DType::f32) return store(static_cast<float*>(row.data) + first, values, count);
  store(static_cast<bf16*>(row.data) + first, values, count);
}

// What the mask adds to the scores of `count` keys, from `first` on.
inline Floats load_mask(Input mask, size_t first, size_t count) {
  if (mask.type != DType::i8) return load_floats(mask, first, count);
  const auto flags = load_as<Vector<std::uint8_t, kLanes>>(advance(mask, first).data, count);
  const Words kept = widen(__builtin_convertvector(flags, Vector<std::uint16_t, kLanes>));
  return kept == 0 ? broadcast(kHidden) : Floats{};
}

}  // namespace tilekit::TILEKIT_ISA
