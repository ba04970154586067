// Checks of the arguments that callers give. Each throws std::invalid_argument.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "tilekit/gpu/types.h"

namespace tilekit::gpu {

// The memory that one argument spans. To construct it is to check its sizes and its pointer.
class Argument {
 public:
  template <class T>
  Argument(const char* name, Matrix<T> matrix) : Argument(name, sizeof(T), matrix.data) {
    measure_matrix(matrix.rows, matrix.columns, matrix.stride);
  }

  Argument(const char* name, const float* data, int64_t count) : Argument(name, sizeof(float), data) {
    measure(1, count, count);
  }

  void require_shape(int64_t rows, int64_t columns) const;

  // The gaps between a matrix's rows count as its own.
  void require_apart_from(const Argument& input) const;
  void require_same_as_or_apart_from(const Argument& input) const;

 private:
  Argument(const char* name, int64_t item_size, const void* data)
      : name_(name), begin_(reinterpret_cast<uintptr_t>(data)), end_(begin_), item_size_(item_size) {}

  void measure_matrix(int64_t rows, int64_t columns, int64_t stride);
  void measure(int64_t rows, int64_t columns, int64_t stride);
  [[noreturn]] void reject(const std::string& why) const;

  const char* name_;
  uintptr_t begin_, end_;
  int64_t item_size_, rows_ = 0, columns_ = 0;
};

// A grid is at most 65,535 blocks high, so a taller matrix takes several launches. Calls `launch(top, rows)`.
template <class Function>
void for_each_slab(int64_t rows, int64_t columns, Function launch) {
  constexpr int64_t kSlab = 1 << 19;
  for (int64_t top = 0; top < rows && columns > 0; top += kSlab) {
    launch(top, static_cast<int>(std::min(kSlab, rows - top)));
  }
}

}  // namespace tilekit::gpu
