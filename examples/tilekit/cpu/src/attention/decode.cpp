// Attention for a few queries, as in decoding. The lanes run along a row of K or V, which are read in place.
// Their trip from memory is most of the cost, so all queries use a block of them while it is in the cache.
#include "attention/shared.h"

namespace tilekit::TILEKIT_ISA {
namespace {

constexpr size_t kDecodeKeys = 32;  // in a block

// The rows of K or V from some key on.
template <class T>
struct KeyRows {
  const T* data;
  std::ptrdiff_t stride;
  size_t size;

  KeyRows(const Sequence& rows, size_t first)
      : data(static_cast<const T*>(rows.first.data) + std::ptrdiff_t(first) * rows.stride),
        stride(rows.stride),
        size(rows.size) {}

  const T* row(size_t index) const { return data + std::ptrdiff_t(index) * stride; }

  void prefetch(size_t index) const {
    for (size_t at = 0; at < size; at += kCacheLine / sizeof(T)) __builtin_prefetch(row(index) + at);
  }
};

// The scores of kLanes keys from `first` on. Lanes past `end` repeat the last key.
template <class T>
Floats score(const float* q, const KeyRows<T> keys, size_t first, size_t end) {
  const T* rows[kLanes];
  TILEKIT_UNROLL
  for (size_t i = 0; i < kLanes; ++i) rows[i] = keys.row(std::min(first + i, end - 1));
  Floats products[kLanes] = {};
  for_each_vector(keys.size, [&](size_t at, size_t count) __attribute__((always_inline)) {
    const Floats part = load(q + at);
    TILEKIT_UNROLL
    for (size_t i = 0; i < kLanes; ++i)
      products[i] = multiply_add(load(rows[i] + at, count), part, products[i]);
  });
  transpose(products);
  Floats scores = {};
  TILEKIT_UNROLL
  for (size_t i = 0; i < kLanes; ++i) scores += products[i];
  return scores;
}

// sums = sums * shrink + weights V, in strips of columns that fit the registers. The last may be partial.
template <size_t kVectors = 8, class T>
void add_values(float* sums, Floats shrink, const float* weights, const KeyRows<T> values, size_t count,
                size_t column = 0) {
  constexpr size_t kLeast = kVectors == 1 ? 1 : kVectors * kLanes;
  for (; column + kLeast <= values.size; column += kVectors * kLanes) {
    const size_t width = kVectors == 1 ? values.size - column : kLanes;
    Floats strip[kVectors] = {};
    for (size_t key = 0; key < count; ++key) {
      const Floats weight = broadcast(weights[key]);
      TILEKIT_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        strip[v] = multiply_add(load(values.row(key) + column + v * kLanes, width), weight, strip[v]);
      }
    }
    TILEKIT_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      float* const sum = sums + column + v * kLanes;
      store(sum, multiply_add(load(sum), shrink, strip[v]));
    }
  }
  if constexpr (kVectors > 1)
    add_values<(kVectors > 4 ? 4 : 1)>(sums, shrink, weights, values, count, column);
}

// One query on its way through the keys. Each lane of its softmax totals a share of them.
struct Progress {
  float* q;  // scaled, and padded with zeros
  float* sums;
  OnlineSoftmax softmax = {};
};

template <class T>
void attend(const QueryBlock& block, Progress* all) {
  const size_t visible = block.queries[block.count - 1].visible;
  const size_t rows_per_prefetch = divide_up(kLanes, block.count);  // spreads the next block over this one
  for (size_t first = 0; first < visible; first += kDecodeKeys) {
    const KeyRows<T> keys(block.keys, first), values(block.values, first);
    const size_t prefetch_end = std::min(2 * kDecodeKeys, visible - first);
    size_t ahead = kDecodeKeys;
    for (size_t index = 0; index < block.count; ++index) {
      const Query& query = block.queries[index];
      if (query.visible <= first) continue;
      const size_t count = std::min(kDecodeKeys, query.visible - first);
      auto& [q, sums, softmax] = all[index];

      alignas(kCacheLine) float scores[kDecodeKeys];
      Floats largest = broadcast(kHidden);
      for (size_t at = 0; at < count; at += kLanes) {
        for (const size_t end = std::min(ahead + rows_per_prefetch, prefetch_end); ahead < end; ++ahead) {
          keys.prefetch(ahead);
          values.prefetch(ahead);
        }
        Floats some = score(q, keys, at, count);
        if (query.mask.data) some += load_mask(query.mask, first + at, count - at);
        some = lane_numbers() < static_cast<int>(count - at) ? some : broadcast(kHidden);
        largest = max(some, largest);
        store(scores + at, some);
      }
      const Floats shrink = softmax.raise_to(broadcast(reduce_max(largest)));
      softmax.weigh(scores, divide_up(count, kLanes), kLanes);
      add_values(sums, shrink, scores, values, count);
    }
  }
}

}  // namespace

void decode(const QueryBlock& block) {
  const size_t head_size = block.keys.size, value_size = block.values.size;
  const size_t q_floats = round_up(head_size, kLanes), floats = q_floats + round_up(value_size, kLanes);
  const Scratch data(block.count * floats * sizeof(float)), objects(block.count * sizeof(Progress));
  Progress* const all = objects.as<Progress>();
  for (size_t index = 0; index < block.count; ++index) {
    float* const q = data.as<float>() + index * floats;
    new (all + index) Progress{q, q + q_floats};
    std::memset(q, 0, floats * sizeof(float));
    for (size_t at = 0; at < head_size; at += kLanes) {
      store(q + at, load_floats(block.queries[index].q, at, head_size - at) * block.scale, head_size - at);
    }
  }

  (block.keys.first.type == DType::f32 ? attend<float> : attend<bf16>)(block, all);

  for (size_t index = 0; index < block.count; ++index) {
    const Floats share = reciprocal_of_total(broadcast(reduce_sum(all[index].softmax.total)));
    for (size_t at = 0; at < value_size; at += kLanes) {
      store_floats(block.queries[index].out, at, load(all[index].sums + at) * share, value_size - at);
    }
  }
}

}  // namespace tilekit::TILEKIT_ISA
