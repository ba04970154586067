#include "core/floats.h"
#include "tensor/result.h"
#include "tilekit/attention.h"
#include "tilekit/operators.h"

namespace tilekit {
namespace {

bool has_adjacent_elements(const Tensor& tensor) {
  return tensor.shape()[-1] <= 1 || tensor.strides()[-1] == 1;
}

// A view with the four axes of the direct call at least.
Tensor with_heads(const Tensor& tensor) {
  return tensor.rank() < 4 ? with_heads(tensor.with_new_axis(0)) : tensor;
}

Dims appended(Dims shape, std::ptrdiff_t rows, std::ptrdiff_t size) {
  shape.push_back(rows);
  shape.push_back(size);
  return shape;
}

// Broadcasts as late as possible, so that a copy is no larger than it has to be.
Tensor readable(const Tensor& tensor, const Dims& shape) {
  Dims own = with_heads(tensor).shape();
  own[-1] = shape[-1];
  const Tensor rows = tensor.broadcast_to(own);
  return (has_adjacent_elements(rows) ? rows : rows.contiguous()).broadcast_to(shape);
}

HeadStrides head_strides(const Tensor& tensor) {
  return {tensor.strides()[-4], tensor.strides()[-3], tensor.strides()[-2]};
}

// The axes before the rows: of q and the result, and of k and v. They differ only in the number of heads.
std::pair<Dims, Dims> leading_shapes(const Tensor& q, const Tensor& k, const Tensor& v, bool grouped) {
  const auto reject = [&](const char* reason) {
    fail("attention", "q, k and v have shapes ", q.shape().str(), ", ", k.shape().str(), " and ",
         v.shape().str(), reason);
  };
  if (q.shape()[-1] != k.shape()[-1]) reject(", but the rows of q and k must have one size");
  if (k.shape()[-2] != v.shape()[-2]) reject(", but k and v must have as many rows as each other");
  std::optional<Dims> of_keys =
      broadcast_shape(with_heads(k).shape().before(-2), with_heads(v).shape().before(-2));
  if (!of_keys) reject(", but the first axes of k and v do not broadcast");

  const Dims of_queries = with_heads(q).shape().before(-2);
  const std::ptrdiff_t kv_heads = (*of_keys)[-1];
  if (grouped) (*of_keys)[-1] = 1;
  const std::optional<Dims> common = broadcast_shape(of_queries, *of_keys);
  if (!common)
    reject(", whose first axes do not broadcast; fewer key heads need grouped-query attention turned on");
  Dims keys = *common;
  keys[-1] = kv_heads;
  return {*common, keys};
}

}  // namespace

Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const Scoring& scoring,
                 const Destination& out) {
  const char* const op = "attention";
  require_rank(op, "q", q, 2);
  require_rank(op, "k", k, 2);
  require_rank(op, "v", v, 2);
  const auto [leading, kv_leading] = leading_shapes(q, k, v, scoring.grouped);
  const std::ptrdiff_t queries = q.shape()[-2], keys = k.shape()[-2];
  const std::ptrdiff_t head_size = q.shape()[-1], value_size = v.shape()[-1];
  const Dims shown = leading.from(leading.size() + 2 - std::max({q.rank(), k.rank(), v.rank()}));
  if (const Dims scores = appended(shown, queries, keys);
      scoring.mask && broadcast_shape(scoring.mask->shape(), scores) != scores) {
    fail(op, "a mask of shape ", scoring.mask->shape().str(), " does not broadcast to ", scores.str());
  }

  Result result(op, out, q.type(), appended(shown, queries, value_size));
  const Tensor all_q = readable(q, appended(leading, queries, head_size));
  const Tensor all_k = readable(k, appended(kv_leading, keys, head_size));
  const Tensor all_v = readable(v, appended(kv_leading, keys, value_size));
  std::optional<Tensor> mask;
  if (scoring.mask) mask = readable(*scoring.mask, appended(leading, queries, keys));
  result.detour_unless(has_adjacent_elements(result.target()));
  for (const Tensor* input : {&all_q, &all_k, &all_v}) result.keep_apart_from(*input);
  result.keep_apart_from(mask);
  const Tensor target = with_heads(result.target());

  const AttentionShape shape{size_t(leading[-2]), size_t(leading[-1]), size_t(kv_leading[-1]),
                             size_t(queries),     size_t(keys),        size_t(head_size),
                             size_t(value_size)};
  AttentionOptions options{.scale = scoring.scale,
                           .causal = scoring.causal,
                           .query_offset = scoring.query_offset,
                           .q_strides = head_strides(all_q),
                           .k_strides = head_strides(all_k),
                           .v_strides = head_strides(all_v),
                           .mask_strides = mask ? std::optional(head_strides(*mask)) : std::nullopt,
                           .out_strides = head_strides(target)};
  const Dims outer = leading.before(-2);  // the axes that the direct call does not have
  for (size_t index = 0; index < outer.product(); ++index) {
    const auto part = [&](const Tensor& whole) {
      return advance(whole.input(), offset_of(whole, outer.size(), index));
    };
    if (mask) options.mask = part(*mask);
    attention_direct(shape, part(all_q), part(all_k), part(all_v),
                     advance(target.output(), offset_of(target, outer.size(), index)), options);
  }
  return result.finish();
}

}  // namespace tilekit
