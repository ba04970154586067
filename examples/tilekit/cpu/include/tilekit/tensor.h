// Arrays that know their type, shape and strides.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "tilekit/types.h"

namespace tilekit {

// A shape, or strides in elements. It needs no heap, which would cost more than a small operator does.
class Dims {
 public:
  static constexpr int kMaxRank = 8;

  Dims() = default;
  Dims(std::initializer_list<std::ptrdiff_t> values) : Dims(std::span(values)) {}
  explicit Dims(std::span<const std::ptrdiff_t> values) {
    for (const std::ptrdiff_t value : values) push_back(value);
  }

  int size() const { return size_; }
  const std::ptrdiff_t* begin() const { return values_; }
  const std::ptrdiff_t* end() const { return values_ + size_; }

  // A negative axis counts from the end, here and in all that follows.
  std::ptrdiff_t operator[](int axis) const { return values_[position(axis)]; }
  std::ptrdiff_t& operator[](int axis) { return values_[position(axis)]; }
  Dims before(int axis) const { return Dims(std::span(begin(), position(axis))); }
  Dims from(int axis) const { return Dims(std::span(begin() + position(axis), end())); }

  void push_back(std::ptrdiff_t value) {
    if (size_ == kMaxRank) throw_too_many_axes();
    values_[size_++] = value;
  }

  std::size_t product() const;
  std::string str() const;  // such as "(2, 3)"
  bool operator==(const Dims& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

 private:
  int position(int axis) const { return axis < 0 ? axis + size_ : axis; }
  [[noreturn]] static void throw_too_many_axes();

  std::ptrdiff_t values_[kMaxRank] = {};
  int size_ = 0;
};

// The strides of a row-major array with no gaps.
Dims contiguous_strides(const Dims& shape);

// A view of your memory, or a handle to memory of its own. Copies and views share the elements.
class Tensor {
 public:
  // A view, which is read-only if `data` points to const.
  template <Element T>
  Tensor(T* data, const Dims& shape) : Tensor(data, shape, contiguous_strides(shape)) {}

  template <Element T>
  Tensor(T* data, const Dims& shape, const Dims& strides)
      : Tensor(data, shape, strides, !std::is_const_v<T>) {}

  Tensor(Input data, const Dims& shape, const Dims& strides, bool writable);

  // New memory, which starts undefined. Any strides must order the axes with no gaps.
  static Tensor empty(DType type, const Dims& shape) { return empty(type, shape, contiguous_strides(shape)); }
  static Tensor empty(DType type, const Dims& shape, const Dims& strides);

  DType type() const { return data_.type; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  int rank() const { return shape_.size(); }
  std::size_t size() const { return shape_.product(); }
  bool writable() const { return writable_; }

  // The first element, for the direct calls.
  Input input() const { return data_; }
  Output output() const;

  // The same as a pointer. T must be the tensor's type, and const if the tensor is read-only.
  template <Element T>
  T* data() const {
    require_type(dtype_of(static_cast<T*>(nullptr)));
    return static_cast<T*>(std::is_const_v<T> ? const_cast<void*>(data_.data) : output().data);
  }

  // Views.
  Tensor transposed(int first = -2, int second = -1) const;
  Tensor sliced(int axis, std::ptrdiff_t begin, std::ptrdiff_t end) const;
  Tensor with_new_axis(int axis) const;
  Tensor broadcast_to(const Dims& shape) const;

  // This tensor if it has the layout already, and otherwise a copy.
  Tensor contiguous() const { return with_strides(contiguous_strides(shape_)); }
  Tensor with_strides(const Dims& strides) const;
  bool has_strides(const Dims& strides) const;

 private:
  void require_type(DType type) const;

  Input data_;
  Dims shape_, strides_;
  bool writable_;
  std::shared_ptr<void> owner_;
};

// Where an operator puts its result: in a new tensor, in one of yours, or in whatever your allocator returns.
class Destination {
 public:
  // Is called once, before the arithmetic starts. The strides are those that the operator writes fastest.
  using Allocator = std::function<Tensor(DType type, const Dims& shape, const Dims& strides)>;

  Destination() = default;
  Destination(const Tensor& out) : allocator_([out](DType, const Dims&, const Dims&) { return out; }) {}
  explicit Destination(Allocator allocator) : allocator_(std::move(allocator)) {}

  Tensor get(DType type, const Dims& shape, const Dims& strides) const {
    return allocator_ ? allocator_(type, shape, strides) : Tensor::empty(type, shape, strides);
  }

 private:
  Allocator allocator_;
};

}  // namespace tilekit
