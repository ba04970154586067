// Checks the arguments, and cuts the queries into blocks for the threads.
#include "tilekit/attention.h"

#include "attention/kernels.h"
#include "core/floats.h"
#include "core/strides.h"
#include "tilekit/threads.h"

namespace tilekit {
namespace {

using std::ptrdiff_t;

constexpr const char* kAttention = "attention";

// A checked array of batch x heads x rows x size.
template <class Void>
struct Heads {
  TypedPointer<Void> data;
  HeadStrides strides = {};
  Region region;

  Heads(const char* name, TypedPointer<Void> array, std::optional<HeadStrides> given, size_t batch,
        size_t heads, size_t rows, size_t size)
      : data(array) {
    if (checked_product(kAttention, {batch, heads, rows, size}) == 0) return;
    const ptrdiff_t shape[] = {ptrdiff_t(batch), ptrdiff_t(heads), ptrdiff_t(rows), ptrdiff_t(size)};
    strides = given.value_or(HeadStrides{shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3]});
    const ptrdiff_t steps[] = {strides.batch, strides.head, strides.row, 1};
    region = strided_region(kAttention, name, {array.data, array.type}, shape, steps);
    require(std::is_const_v<Void> || !may_overlap_itself(shape, steps), kAttention, name, " overlaps itself");
  }

  TypedPointer<Void> row(ptrdiff_t batch, ptrdiff_t head, ptrdiff_t index) const {
    return advance(data, batch * strides.batch + head * strides.head + index * strides.row);
  }
};

size_t visible_keys(const AttentionShape& shape, const AttentionOptions& options, size_t query) {
  if (!options.causal) return shape.keys;
  const auto keys = static_cast<ptrdiff_t>(shape.keys), unshifted = static_cast<ptrdiff_t>(query) + 1;
  return std::clamp(options.query_offset, -unshifted, keys - unshifted) + unshifted;
}

// A larger block reads K and V less often. It must still fit in the cache, and leave work for every thread.
size_t queries_per_block(const AttentionShape& shape, size_t queries, size_t threads) {
  constexpr size_t kWholePanels = 32, kMost = 512;
  const size_t sequences = shape.batch * shape.kv_heads;
  if (queries <= kWholePanels) return divide_up(queries, divide_up(threads, sequences));
  const size_t fitting = cache_sizes().level2 / 2 / ((shape.head_size + shape.value_size) * sizeof(float));
  const size_t blocks_for_cache = divide_up(queries, std::clamp(fitting, kWholePanels, kMost));
  const size_t blocks_for_threads = threads == 1 ? 1 : divide_up(4 * threads, sequences);
  return round_up(divide_up(queries, std::max(blocks_for_cache, blocks_for_threads)), kWholePanels);
}

}  // namespace

void attention_direct(const AttentionShape& shape, Input q, Input k, Input v, Output out,
                      const AttentionOptions& options) {
  const char* const op = kAttention;
  const auto [batch, heads, kv_heads, queries, keys, head_size, value_size] = shape;
  require(kv_heads ? heads % kv_heads == 0 : heads == 0, op, heads, " query heads cannot share ", kv_heads,
          " key heads evenly");
  require_floating(op, "q", q.type);
  require_floating(op, "k", k.type);
  require_floating(op, "out", out.type);
  require(k.type == v.type, op, "k is ", k.type, " but v is ", v.type);
  require(options.mask.type != DType::i32, op, "the mask must be float32, bfloat16 or int8, not int32");
  require(options.causal || options.query_offset == 0, op, "query_offset is only for causal attention");
  const Heads all_q("q", q, options.q_strides, batch, heads, queries, head_size);
  const Heads all_k("k", k, options.k_strides, batch, kv_heads, keys, head_size);
  const Heads all_v("v", v, options.v_strides, batch, kv_heads, keys, value_size);
  const Heads masks("mask", options.mask, options.mask_strides, batch, heads, queries,
                    options.mask.data ? keys : 0);
  const Heads outputs("out", out, options.out_strides, batch, heads, queries, value_size);
  for (const Region& input : {all_q.region, all_k.region, all_v.region, masks.region}) {
    require_disjoint(op, outputs.region, input);
  }
  if (outputs.region.empty()) return;

  // The heads of a group see the same keys, so their queries are interleaved and treated as one sequence.
  const size_t group = heads / kv_heads, sequence = queries * group;
  constexpr double kWorthThreads = 1 << 16;  // multiplications
  const bool small = double(batch * heads * queries) * keys * (head_size + value_size) < kWorthThreads;
  const size_t block_size = queries_per_block(shape, sequence, small ? 1 : available_threads());
  const size_t blocks = divide_up(sequence, block_size), tasks = batch * kv_heads * blocks;
  const float scale = options.scale.value_or(1 / __builtin_sqrt(std::max<double>(head_size, 1)));

  const auto run = [&](size_t task) {
    const size_t item = task / blocks / shape.kv_heads, kv_head = task / blocks % shape.kv_heads;
    const size_t first = (blocks - 1 - task % blocks) * block_size;  // the longest causal block goes first
    const size_t count = std::min(block_size, sequence - first);
    const Scratch list(count * sizeof(Query));
    for (size_t i = 0; i < count; ++i) {
      const size_t query = (first + i) / group, head = kv_head * group + (first + i) % group;
      list.as<Query>()[i] = {all_q.row(item, head, query), masks.row(item, head, query),
                             outputs.row(item, head, query), visible_keys(shape, options, query)};
    }
    const QueryBlock block{.queries = list.as<Query>(),
                           .count = count,
                           .keys = {all_k.row(item, kv_head, 0), all_k.strides.row, shape.head_size},
                           .values = {all_v.row(item, kv_head, 0), all_v.strides.row, shape.value_size},
                           .scale = scale};
    TILEKIT_DISPATCH(suits_decode(count)) ? TILEKIT_DISPATCH(decode(block))
                                          : TILEKIT_DISPATCH(prefill(block));
  };
  if (!small) return parallel_for(tasks, run);
  for (size_t task = 0; task < tasks; ++task) run(task);
}

}  // namespace tilekit
