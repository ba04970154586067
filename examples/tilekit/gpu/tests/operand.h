// A matrix that lives on the device, with a copy on the host.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <vector>

#include "tilekit/gpu.h"

namespace tilekit::gpu {

// Where a matrix lies in its buffer, in items: after `offset`, and with `gap` between its rows.
struct Layout {
  int offset = 0;
  int gap = 0;
};

// The tests use a stream of their own. So a launch on the default one would race with the copies.
inline Stream test_stream() {
  static const OwnedStream* const stream = new OwnedStream;  // it must not be destroyed after the runtime
  return *stream;
}

// The buffer ends with the last item, so a kernel that reads past it is out of bounds. All else is poison,
// which is NaN in floats: reading it spoils the result, and writing over it fails `download`.
template <class T>
class Operand {
 public:
  Operand(int rows, int columns, Layout layout = {})
      : rows_(rows),
        columns_(columns),
        layout_(layout),
        items_(rows > 0 && columns > 0 ? index(rows - 1, columns) : 0, poison()),
        buffer_(items_.size() * sizeof(T)) {
    buffer_.upload(items_.data(), test_stream());
  }

  // Item (i, j) is `make(i, j)`.
  template <class Function>
  Operand(int rows, int columns, Layout layout, Function make) : Operand(rows, columns, layout) {
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) items_[index(i, j)] = make(i, j);
    }
    buffer_.upload(items_.data(), test_stream());
  }

  T* data() const { return items_.empty() ? nullptr : buffer_.data<T>() + layout_.offset; }
  Matrix<const T> in() const { return {data(), rows_, columns_, columns_ + layout_.gap}; }
  Matrix<T> out() const { return {data(), rows_, columns_, columns_ + layout_.gap}; }

  // The host's copy.
  const T* operator[](int row) const { return items_.empty() ? nullptr : &items_[index(row, 0)]; }

  void download() {
    buffer_.download(items_.data(), test_stream());
    const T untouched = poison();
    for (int i = 0; i < rows_ && !items_.empty(); ++i) {
      for (size_t at = i == 0 ? 0 : index(i - 1, columns_); at < index(i, 0); ++at) {
        ASSERT_EQ(std::memcmp(&items_[at], &untouched, sizeof(T)), 0)
            << "the gap before row " << i << " changed";
      }
    }
  }

 private:
  static T poison() {
    T item;
    std::memset(&item, 0xff, sizeof item);
    return item;
  }

  size_t index(int row, int column) const {
    return layout_.offset + size_t(row) * (columns_ + layout_.gap) + column;
  }

  int rows_, columns_;
  Layout layout_;
  std::vector<T> items_;
  Buffer buffer_;
};

// For `make`: floats between `low` and `high`, the same in every run.
inline auto uniform(float low, float high, unsigned seed = 1) {
  return [engine = std::minstd_rand(seed), spread = std::uniform_real_distribution(low, high)](
             int, int) mutable { return spread(engine); };
}

inline Operand<float> row_of(const std::vector<float>& items) {
  return {1, int(items.size()), {}, [&](int, int j) { return items[j]; }};
}

}  // namespace tilekit::gpu
