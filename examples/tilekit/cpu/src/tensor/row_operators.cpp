// The operators that work along rows, or element by element.
#include <utility>

#include "core/sizes.h"
#include "tensor/result.h"
#include "tilekit/normalization.h"
#include "tilekit/operators.h"
#include "tilekit/softmax.h"

namespace tilekit {
namespace {

// An input and a result of its shape, as matrices whose rows are the axes from `axis` on.
struct RowWise {
  Result result;
  Tensor x;
  int axis;

  RowWise(const char* op, const Tensor& input, int row_axis, const Destination& out)
      : result(op, out, input.type(), input.shape()), x(with_rows(input, row_axis)), axis(row_axis) {
    result.detour_unless(row_stride(result.target(), axis).has_value());
    result.keep_same_or_apart(x);
  }

  size_t rows() const { return x.shape().before(axis).product(); }
  size_t ldx() const { return *row_stride(x, axis); }
  size_t ldy() const { return *row_stride(result.target(), axis); }
  Output y() const { return result.target().output(); }
};

// A weight, a bias or a statistic, checked and contiguous, for as long as this object lives.
class Parameter {
 public:
  Parameter(const char* op, const char* name, const std::optional<Tensor>& given, const Dims& shape,
            Result& result) {
    if (!given) return;
    require_shape(op, name, *given, shape);
    tensor_ = given->contiguous();
    result.keep_apart_from(tensor_);
  }

  operator Input() const { return tensor_ ? tensor_->input() : Input{}; }

 private:
  std::optional<Tensor> tensor_;
};

Tensor normalize_last_axes(const char* op, decltype(layer_norm_direct)* direct, const Tensor& x,
                           const Dims& shape, const Affine& affine, const Destination& out) {
  if (shape.size() == 0 || shape.size() > x.rank() || x.shape().from(-shape.size()) != shape) {
    fail(op, "x has shape ", x.shape().str(), ", which does not end in the normalized shape ", shape.str());
  }
  RowWise call(op, x, x.rank() - shape.size(), out);
  const Parameter weight(op, "weight", affine.weight, shape, call.result);
  const Parameter bias(op, "bias", affine.bias, shape, call.result);
  direct(call.rows(), shape.product(), call.x.input(), call.y(),
         {weight, bias, affine.epsilon, call.ldx(), call.ldy()});
  return call.result.finish();
}

}  // namespace

Tensor softmax(const Tensor& x, int axis, const Destination& out) {
  const char* const op = "softmax";
  const int position = checked_axis(op, axis, std::max(x.rank(), 1));  // a scalar is a row of one
  const Dims row = x.rank() ? x.shape().from(position) : Dims{1};
  const RowWise call(op, x, position, out);
  softmax_direct(call.rows(), row[0], call.x.input(), call.y(),
                 {row.from(1).product(), call.ldx(), call.ldy()});
  return call.result.finish();
}

Tensor layer_norm(const Tensor& x, const Dims& normalized_shape, const Affine& affine,
                  const Destination& out) {
  return normalize_last_axes("layer_norm", layer_norm_direct, x, normalized_shape, affine, out);
}

Tensor rms_norm(const Tensor& x, const Dims& normalized_shape, const Affine& affine, const Destination& out) {
  return normalize_last_axes("rms_norm", rms_norm_direct, x, normalized_shape, affine, out);
}

Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Affine& affine,
                  const Destination& out) {
  const char* const op = "batch_norm";
  require_rank(op, "x", x, 2);
  const bool channels_last = is_channels_last(x);
  const Dims strides = channels_last ? channels_last_strides(x.shape()) : contiguous_strides(x.shape());
  const Dims channels = {x.shape()[1]};
  Result result(op, out, x.type(), x.shape(), strides);
  const Tensor input = x.with_strides(strides);
  result.insist_on_strides();
  result.keep_same_or_apart(input);
  const Parameter means(op, "mean", mean, channels, result),
      variances(op, "variance", variance, channels, result);
  const Parameter weight(op, "weight", affine.weight, channels, result),
      bias(op, "bias", affine.bias, channels, result);

  size_t batch = x.shape()[0], pixels = x.shape().from(2).product();
  if (channels_last) batch *= std::exchange(pixels, 1);
  batch_norm_direct(batch, channels[0], pixels, input.input(), means, variances, result.target().output(),
                    {weight, bias, affine.epsilon});
  return result.finish();
}

Quantized quantize(const Tensor& x, const Destination& values, const Destination& scales) {
  const char* const op = "quantize";
  require_rank(op, "x", x, 1);
  const Dims rows = x.shape().before(-1);
  Result quantized(op, values, DType::i8, x.shape()), factors(op, scales, DType::f32, rows);
  require(!overlap(region_of(quantized.target()), region_of(factors.target())), op,
          "the values overlap the scales");
  const Tensor input = with_rows(x, -1);
  for (Result* result : {&quantized, &factors}) {
    result->insist_on_strides();
    result->keep_apart_from(input);
  }
  quantize_direct(rows.product(), x.shape()[-1], input.input(), quantized.target().data<std::int8_t>(),
                  factors.target().data<float>(), *row_stride(input, -1));
  return {quantized.finish(), factors.finish()};
}

Tensor convert(const Tensor& x, DType type, const Destination& out) {
  Result result("convert", out, type, x.shape());
  const Tensor input = x.contiguous();
  result.insist_on_strides();
  result.keep_same_or_apart(input);
  convert_direct(x.size(), input.input(), result.target().output());
  return result.finish();
}

}  // namespace tilekit
