// The element types of the operators, and pointers that remember which one they point to.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tilekit {

// The upper half of a float: the same range, with 8 significant bits.
struct bf16 {
  std::uint16_t bits;

  bf16() = default;

  // Rounds to nearest, ties to even. A NaN stays a NaN.
  constexpr explicit bf16(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const auto rounded = value != value ? word | 0x400000 : word + 0x7fff + (word >> 16 & 1);
    bits = static_cast<std::uint16_t>(rounded >> 16);
  }

  constexpr explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

enum class DType { f32, bf16, i8, i32 };

constexpr std::size_t size_of(DType type) { return type == DType::i8 ? 1 : type == DType::bf16 ? 2 : 4; }

constexpr std::string_view name_of(DType type) {
  constexpr std::string_view kNames[] = {"float32", "bfloat16", "int8", "int32"};
  return kNames[static_cast<int>(type)];
}

constexpr DType dtype_of(const float*) { return DType::f32; }
constexpr DType dtype_of(const bf16*) { return DType::bf16; }
constexpr DType dtype_of(const std::int8_t*) { return DType::i8; }
constexpr DType dtype_of(const std::int32_t*) { return DType::i32; }

template <class T>
concept Element = requires(T* pointer) { dtype_of(pointer); };

// A raw pointer to any element type converts to these by itself, so one function serves every type.
template <class Void>
struct TypedPointer {
  Void* data = nullptr;
  DType type = DType::f32;

  constexpr TypedPointer() = default;
  constexpr TypedPointer(Void* pointer, DType element_type) : data(pointer), type(element_type) {}

  template <Element T>
  constexpr TypedPointer(T* pointer) : data(pointer), type(dtype_of(pointer)) {}
};

using Input = TypedPointer<const void>;
using Output = TypedPointer<void>;

// `gelu` is x * P(X < x) for a standard normal X, and `gelu_tanh` its usual approximation.
enum class Activation { none, relu, gelu, gelu_tanh, silu, sigmoid, tanh };

}  // namespace tilekit
