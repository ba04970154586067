// For the operators that take float or bf16, and compute in float.
#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>

#include "core/checks.h"
#include "core/scratch.h"
#include "matmul/convert_kernels.h"

namespace tilekit {

// About as many elements as are worth a task of their own.
inline constexpr size_t kElementsPerTask = 8192;

inline void require_floating(const char* op, const char* name, DType type) {
  require(type == DType::f32 || type == DType::bf16, op, name, " must be float32 or bfloat16, not ", type);
}

template <class Void>
[[gnu::always_inline]] inline TypedPointer<Void> advance(TypedPointer<Void> pointer,
                                                         std::ptrdiff_t elements) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  return {static_cast<Byte*>(pointer.data) + elements * std::ptrdiff_t(size_of(pointer.type)), pointer.type};
}

// A short array as floats, converted if it has to be. One that was left out stays null.
class AsFloats {
 public:
  AsFloats(Input values, size_t count) {
    if (values.data && values.type != DType::f32) {
      float* const floats = converted_.emplace(count * sizeof(float)).as<float>();
      TILEKIT_DISPATCH(convert_row(count, values, floats));
      values = floats;
    }
    data_ = static_cast<const float*>(values.data);
  }

  const float* data() const { return data_; }

 private:
  std::optional<Scratch> converted_;
  const float* data_;
};

}  // namespace tilekit
