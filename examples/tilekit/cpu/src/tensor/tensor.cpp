#include "tilekit/tensor.h"

#include "core/floats.h"
#include "core/memory.h"
#include "core/strides.h"
#include "tensor/layout.h"

namespace tilekit {
namespace {

constexpr const char* kTensor = "Tensor";

// Empty axes count as 1, so that no part of a checked shape can overflow either.
void check_shape(const Dims& shape) {
  std::ptrdiff_t bytes = sizeof(float);
  for (const std::ptrdiff_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, size ? size : 1, &bytes)) {
      fail(kTensor, "the shape ", shape.str(), size < 0 ? " has a negative size" : " is too large");
    }
  }
}

Dims inserted(const Dims& dims, int axis, std::ptrdiff_t value) {
  Dims result = dims.before(axis);
  result.push_back(value);
  for (const std::ptrdiff_t later : dims.from(axis)) result.push_back(later);
  return result;
}

}  // namespace

size_t Dims::product() const {
  size_t product = 1;
  for (const std::ptrdiff_t value : *this) product *= value;
  return product;
}

std::string Dims::str() const {
  std::string text = "(";
  for (int axis = 0; axis < size_; ++axis)
    text.append(axis ? ", " : "").append(std::to_string(values_[axis]));
  return text + ")";
}

void Dims::throw_too_many_axes() { fail(kTensor, "there can be at most ", kMaxRank, " axes"); }

Dims contiguous_strides(const Dims& shape) {
  check_shape(shape);
  Dims strides = shape;
  std::ptrdiff_t covered = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = covered;
    covered *= std::max<std::ptrdiff_t>(shape[axis], 1);
  }
  return strides;
}

Tensor::Tensor(Input data, const Dims& shape, const Dims& strides, bool writable)
    : data_(data), shape_(shape), strides_(strides), writable_(writable) {
  require(shape.size() == strides.size(), kTensor, shape.size(), " axes cannot have ", strides.size(),
          " strides");
  check_shape(shape);
  region_of(*this);  // checks the pointer and the strides
}

Tensor Tensor::empty(DType type, const Dims& shape, const Dims& strides) {
  check_shape(shape);
  const size_t bytes = shape.product() * size_of(type);
  const std::shared_ptr<void> memory = allocate(bytes);
  Tensor tensor({memory.get(), type}, shape, strides, true);
  tensor.owner_ = memory;
  const Region region = region_of(tensor);
  const bool fills = region.begin == reinterpret_cast<std::uintptr_t>(memory.get()) && region.width == bytes;
  if (bytes && (!fills || may_overlap_itself(shape, strides))) {
    fail(kTensor, "the strides ", strides.str(), " do not lay out the shape ", shape.str(), " with no gaps");
  }
  return tensor;
}

Output Tensor::output() const {
  require(writable_, kTensor, "it is read-only");
  return {const_cast<void*>(data_.data), data_.type};
}

void Tensor::require_type(DType type) const {
  require(type == data_.type, kTensor, "it holds ", data_.type, ", not ", type);
}

Tensor Tensor::transposed(int first, int second) const {
  const int i = checked_axis("transposed", first, rank()), j = checked_axis("transposed", second, rank());
  Tensor view = *this;
  std::swap(view.shape_[i], view.shape_[j]);
  std::swap(view.strides_[i], view.strides_[j]);
  return view;
}

Tensor Tensor::sliced(int axis, std::ptrdiff_t begin, std::ptrdiff_t end) const {
  const std::ptrdiff_t length = shape_[checked_axis("sliced", axis, rank())];
  require(0 <= begin && begin <= end && end <= length, "sliced", begin, " to ", end, " is no part of 0 to ",
          length);
  Tensor view = *this;
  view.shape_[axis] = end - begin;
  if (view.size() > 0) view.data_ = advance(data_, begin * strides_[axis]);
  return view;
}

Tensor Tensor::with_new_axis(int axis) const {
  const int position = checked_axis("with_new_axis", axis, rank() + 1);
  Tensor view = *this;
  view.shape_ = inserted(shape_, position, 1);
  view.strides_ = inserted(strides_, position, 0);
  return view;
}

Tensor Tensor::broadcast_to(const Dims& shape) const {
  if (shape == shape_) return *this;
  check_shape(shape);
  if (broadcast_shape(shape_, shape) != shape)
    fail("broadcast_to", shape_.str(), " cannot become ", shape.str());
  Tensor view = *this;
  view.shape_ = view.strides_ = shape;
  for (int axis = -shape.size(); axis < 0; ++axis) {
    view.strides_[axis] = axis >= -rank() && shape_[axis] != 1 ? strides_[axis] : 0;
  }
  return view;
}

bool Tensor::has_strides(const Dims& strides) const {
  if (strides.size() != rank()) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape_[axis] != 1 && strides_[axis] != strides[axis]) return size() == 0;
  }
  return true;
}

Tensor Tensor::with_strides(const Dims& strides) const {
  if (has_strides(strides)) return *this;
  const Tensor copy = empty(type(), shape_, strides);
  copy_elements(*this, copy);
  return copy;
}

}  // namespace tilekit
