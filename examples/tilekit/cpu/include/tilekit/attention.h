// Scaled dot-product attention: out = softmax(scale * Q K^T + mask) V, for each head.
#pragma once

#include <cstddef>
#include <optional>

#include "tilekit/types.h"

namespace tilekit {

// Q is batch x heads x queries x head_size, K is batch x kv_heads x keys x head_size, V is like K with
// value_size, and the output is like Q with value_size. Any size may be 0.
struct AttentionShape {
  std::size_t batch = 1;
  std::size_t heads = 1;
  std::size_t kv_heads = heads;  // if fewer, each serves heads / kv_heads consecutive query heads
  std::size_t queries = 0;
  std::size_t keys = queries;
  std::size_t head_size = 0;
  std::size_t value_size = head_size;
};

// Elements from one batch, head or row to the next. Those of an input may be 0 or negative.
struct HeadStrides {
  std::ptrdiff_t batch, head, row;
};

struct AttentionOptions {
  std::optional<float> scale = std::nullopt;  // 1 / sqrt(head_size) if left out

  // With `causal`, query i sees keys 0 to i + query_offset. To continue from a cache of keys, the offset
  // is keys - queries.
  bool causal = false;
  std::ptrdiff_t query_offset = 0;

  // batch x heads x queries x keys. Float or bf16 is added to the scores; in int8, 0 hides a key.
  Input mask = {};

  // Left out for an array with no gaps. The elements within a row are always adjacent.
  std::optional<HeadStrides> q_strides = std::nullopt;
  std::optional<HeadStrides> k_strides = std::nullopt;
  std::optional<HeadStrides> v_strides = std::nullopt;
  std::optional<HeadStrides> mask_strides = std::nullopt;
  std::optional<HeadStrides> out_strides = std::nullopt;
};

// Each array is float or bf16, K and V alike, and the arithmetic is in float. The working memory does not
// grow with the number of queries or keys. The output must lie apart from every input.
// A query that sees no key gives zeros, and one with a score of NaN or +infinity gives NaN.
void attention_direct(const AttentionShape& shape, Input q, Input k, Input v, Output out,
                      const AttentionOptions& options = {});

}  // namespace tilekit
