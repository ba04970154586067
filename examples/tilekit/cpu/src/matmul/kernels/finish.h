// From sums to C: scales, bias, activation and the type of the output, while the sums are still in cache.
#pragma once

#include <type_traits>

#include "matmul/gemm.h"
#include "simd/math.h"

namespace tilekit::TILEKIT_ISA {

inline std::byte* address_in_c(const Gemm& gemm, size_t row, size_t column) {
  return static_cast<std::byte*>(gemm.c.data) + (row * gemm.ldc + column) * size_of(gemm.c.type);
}

template <class Sums>
[[gnu::noinline]] void finish(const Gemm& gemm, Block block, const void* sums, size_t stride) {
  constexpr bool kIntegers = !std::is_same_v<Sums, Floats>;
  const DType type = gemm.c.type;
  const Activation activation = gemm.activation;
  const float* b_scales = gemm.b_scales ? gemm.b_scales + block.column : nullptr;
  const float* bias = gemm.bias ? gemm.bias + block.column : nullptr;
  const bool unchanged = type == (kIntegers ? DType::i32 : DType::f32) && gemm.scale == 1 && !gemm.a_scales &&
                         !b_scales && !bias && activation == Activation::none;
  if (unchanged && sums == address_in_c(gemm, block.row, block.column)) return;

  for (size_t row = 0; row < block.rows; ++row) {
    const std::byte* from = static_cast<const std::byte*>(sums) + row * stride * 4;
    std::byte* to = address_in_c(gemm, block.row + row, block.column);
    const float scale = gemm.scale * (gemm.a_scales ? gemm.a_scales[block.row + row] : 1);
    for (size_t at = 0; at < block.columns; at += kLanes) {
      const size_t count = block.columns - at;
      const Ints bits = load_as<Ints>(from + at * 4, count * 4);
      if (unchanged) {
        store_as(to + at * 4, bits, count * 4);
        continue;
      }
      Floats values = (kIntegers ? to_floats(bits) : Floats(bits)) * scale;
      if (b_scales) values *= load(b_scales + at, count);
      if (bias) values += load(bias + at, count);
      values = activate(values, activation);
      if (type == DType::bf16) {
        store(reinterpret_cast<bf16*>(to) + at, values, count);
      } else {
        store(reinterpret_cast<float*>(to) + at, values, count);
      }
    }
  }
}

}  // namespace tilekit::TILEKIT_ISA
