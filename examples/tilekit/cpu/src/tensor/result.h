#pragma once

#include <optional>

#include "core/strides.h"
#include "tensor/layout.h"
#include "tilekit/tensor.h"

namespace tilekit {

// The result of an operator. If the direct call cannot write to the destination, it takes a detour through a
// temporary tensor with the strides that were asked for.
class Result {
 public:
  Result(const char* op, const Destination& destination, DType type, const Dims& shape)
      : Result(op, destination, type, shape, contiguous_strides(shape)) {}

  Result(const char* op, const Destination& destination, DType type, const Dims& shape, const Dims& strides)
      : out_(destination.get(type, shape, strides)), strides_(strides) {
    require(out_.type() == type, op, "out is ", out_.type(), ", but the result is ", type);
    require_shape(op, "out", out_, shape);
    require(out_.writable(), op, "out is read-only");
    require(!may_overlap_itself(shape, out_.strides()), op, "the strides of out let its elements overlap");
  }

  // What the direct call is to write.
  const Tensor& target() const { return detour_ ? *detour_ : out_; }

  void detour_unless(bool suitable) {
    if (!suitable && !detour_) detour_ = Tensor::empty(out_.type(), out_.shape(), strides_);
  }

  void insist_on_strides() { detour_unless(out_.has_strides(strides_)); }

  void keep_apart_from(const Tensor& input) { detour_unless(!overlap(region_of(out_), region_of(input))); }

  void keep_apart_from(const std::optional<Tensor>& input) {
    if (input) keep_apart_from(*input);
  }

  // For the input of a direct call that can work in place.
  void keep_same_or_apart(const Tensor& input) {
    const bool same = input.input().data == out_.input().data && input.type() == out_.type() &&
                      input.has_strides(out_.strides());
    if (!same) keep_apart_from(input);
  }

  Tensor finish() const {
    if (detour_) copy_elements(*detour_, out_);
    return out_;
  }

 private:
  Tensor out_;
  Dims strides_;
  std::optional<Tensor> detour_;
};

}  // namespace tilekit
