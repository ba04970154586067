#include "tensor/layout.h"

#include <cstring>

#include "core/floats.h"
#include "core/strides.h"
#include "tilekit/threads.h"

namespace tilekit {
namespace {

template <size_t kBytes>
void copy_row(std::ptrdiff_t size, Input from, std::ptrdiff_t from_step, Output to, std::ptrdiff_t to_step) {
  if (from_step == 1 && to_step == 1)
    return static_cast<void>(std::memcpy(to.data, from.data, size * kBytes));
  for (std::ptrdiff_t i = 0; i < size; ++i) {
    std::memcpy(advance(to, i * to_step).data, advance(from, i * from_step).data, kBytes);
  }
}

}  // namespace

int checked_axis(const char* op, int axis, int rank) {
  require(axis >= -rank && axis < rank, op, "there is no axis ", axis, " among ", rank);
  return axis < 0 ? axis + rank : axis;
}

void require_rank(const char* op, const char* name, const Tensor& tensor, int least) {
  if (tensor.rank() >= least) return;
  fail(op, name, " has shape ", tensor.shape().str(), ", but needs at least ", least,
       least == 1 ? " axis" : " axes");
}

void require_shape(const char* op, const char* name, const Tensor& tensor, const Dims& shape) {
  if (tensor.shape() != shape) fail(op, name, " has shape ", tensor.shape().str(), ", not ", shape.str());
}

std::optional<Dims> broadcast_shape(const Dims& x, const Dims& y) {
  if (x.size() < y.size()) return broadcast_shape(y, x);
  Dims shape = x;
  for (int axis = -y.size(); axis < 0; ++axis) {
    if (x[axis] == 1) shape[axis] = y[axis];
    if (y[axis] != 1 && y[axis] != shape[axis]) return std::nullopt;
  }
  return shape;
}

std::optional<size_t> row_stride(const Tensor& tensor, int axis) {
  if (tensor.size() == 0) return 0;
  const int row_axis = axis < 0 ? axis + tensor.rank() : axis;
  std::ptrdiff_t covered = 1, step = 0;
  for (int i = tensor.rank() - 1; i >= 0; --i) {
    const std::ptrdiff_t size = tensor.shape()[i], stride = tensor.strides()[i];
    if (size == 1) continue;
    const bool between_rows = i < row_axis && step == 0;  // the one place where a gap is allowed
    if (between_rows ? stride < covered : stride != covered) return std::nullopt;
    if (between_rows) step = stride;
    covered = stride * size;
  }
  return step ? step : covered;
}

Tensor with_rows(const Tensor& tensor, int axis) {
  return row_stride(tensor, axis) ? tensor : tensor.contiguous();
}

Dims channels_last_strides(const Dims& shape) {
  Dims strides = contiguous_strides(shape);
  for (int axis = 2; axis < shape.size(); ++axis) strides[axis] *= shape[1];
  strides[1] = 1;
  return strides;
}

bool is_channels_last(const Tensor& tensor) {
  return tensor.rank() >= 3 && !tensor.has_strides(contiguous_strides(tensor.shape())) &&
         tensor.has_strides(channels_last_strides(tensor.shape()));
}

Region region_of(const Tensor& tensor) {
  return strided_region("Tensor", "the data", tensor.input(), tensor.shape(), tensor.strides());
}

std::ptrdiff_t offset_of(const Tensor& tensor, int axes, size_t index) {
  if (index == 0 || tensor.size() == 0) return 0;
  std::ptrdiff_t offset = 0;
  for (int axis = axes - 1; axis >= 0; index /= tensor.shape()[axis--]) {
    offset += std::ptrdiff_t(index % tensor.shape()[axis]) * tensor.strides()[axis];
  }
  return offset;
}

void copy_elements(const Tensor& from, const Tensor& to) {
  if (from.size() == 0) return;
  if (from.rank() == 0) return copy_elements(from.with_new_axis(0), to.with_new_axis(0));
  const size_t size = from.shape()[-1], bytes = size_of(from.type());
  const auto copy = bytes == 4 ? copy_row<4> : bytes == 2 ? copy_row<2> : copy_row<1>;
  parallel_for(from.size() / size, divide_up(kElementsPerTask, size), [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      copy(size, advance(from.input(), offset_of(from, from.rank() - 1, row)), from.strides()[-1],
           advance(to.output(), offset_of(to, to.rank() - 1, row)), to.strides()[-1]);
    }
  });
}

}  // namespace tilekit
