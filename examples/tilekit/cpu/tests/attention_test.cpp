#include "tilekit/attention.h"

#include <cfloat>

#include "arrays.h"
#include "support.h"

namespace tilekit::test {
namespace {

// Random values of batch x heads x rows x size, stored in that order or with the rows before the heads.
struct HeadArray {
  HeadStrides strides;
  Array array;

  HeadArray(DType type, long batch, long heads, long rows, long size, bool rows_first)
      : strides{heads * rows * size, rows_first ? size : rows * size, rows_first ? heads * size : size},
        array(Array::random(type, batch * heads * rows * size)) {}

  size_t start(size_t item, size_t head, size_t row) const {
    return item * strides.batch + head * strides.head + row * strides.row;
  }
};

struct AttentionCase {
  AttentionShape s;
  DType type = DType::f32, kv_type = type, mask_type = type;
  bool transposed = false, masked = false;
  AttentionOptions options = {};
  HeadArray q = HeadArray(type, s.batch, s.heads, s.queries, s.head_size, transposed);
  HeadArray k = HeadArray(kv_type, s.batch, s.kv_heads, s.keys, s.head_size, transposed);
  HeadArray v = HeadArray(kv_type, s.batch, s.kv_heads, s.keys, s.value_size, transposed);
  HeadArray mask = HeadArray(mask_type, s.batch, s.heads, s.queries, s.keys, false);
  HeadArray out = HeadArray(type, s.batch, s.heads, s.queries, s.value_size, transposed);

  // One query at a time, with all its scores at once.
  Doubles expected() const {
    const Doubles qs = q.array.values(), ks = k.array.values(), vs = v.array.values(),
                  masks = mask.array.values();
    const double scale = options.scale ? *options.scale : 1 / std::sqrt(std::max<double>(s.head_size, 1));
    Doubles result(s.batch * s.heads * s.queries * s.value_size);
    for (size_t row = 0; row < s.batch * s.heads * s.queries; ++row) {
      const size_t item = row / s.queries / s.heads, head = row / s.queries % s.heads, i = row % s.queries;
      const size_t kv_head = head / (s.heads / s.kv_heads);
      Doubles scores;
      double largest = -INFINITY, total = 0;
      for (size_t j = 0; j < s.keys && (!options.causal || long(j) - long(i) <= options.query_offset); ++j) {
        const double *query = qs.data() + q.start(item, head, i),
                     *key = ks.data() + k.start(item, kv_head, j);
        double score = 0;
        for (size_t d = 0; d < s.head_size; ++d) score += scale * query[d] * key[d];
        const double bias = masked ? masks[mask.start(item, head, i) + j] : 0;
        score += masked && mask_type == DType::i8 ? (bias ? 0 : -INFINITY) : bias;
        if (score > largest || std::isnan(score)) largest = score;
        scores.push_back(score);
      }
      if (largest == -INFINITY) continue;
      for (double& score : scores) total += score = std::exp(score - largest);
      double* const sums = result.data() + out.start(item, head, i);
      for (size_t j = 0; j < scores.size(); ++j) {
        const double *value = vs.data() + v.start(item, kv_head, j), weight = scores[j] / total;
        for (size_t d = 0; d < s.value_size; ++d) sums[d] += weight * value[d];
      }
    }
    return result;
  }

  testing::AssertionResult run(double tolerance = 1e-5) {
    if (masked) options.mask = mask.array, options.mask_strides = mask.strides;
    if (transposed) {
      options.q_strides = q.strides, options.k_strides = k.strides;
      options.v_strides = v.strides, options.out_strides = out.strides;
    }
    attention_direct(s, q.array, k.array, v.array, out.array, options);
    return close(out.array, expected(), tolerance);
  }
};

constexpr size_t kForEachKernel[] = {3, 35};  // numbers of queries

TEST(Attention, MatchesTheDefinition) {
  holds([] {
    const size_t kv_heads = pick(1, 2), queries = pick(0, toss() ? 3 : 36), widest = queries > 3 ? 18 : 70;
    const DType masks[] = {DType::f32, DType::bf16, DType::i8};
    AttentionCase c{{pick(0, 9) ? 1 : pick(0, 2), kv_heads * pick(1, 2), kv_heads, queries,
                     pick(0, pick(0, 3) ? 20 : 110), pick(0, widest), pick(0, widest)},
                    pick_floating(),
                    pick_floating(),
                    masks[pick(0, 2)],
                    toss(),
                    toss()};
    if (toss()) c.mask.strides.head = 0;
    if (toss()) c.mask.strides.row = 0;
    if (toss()) c.options.scale = -0.3f;
    if ((c.options.causal = toss()) && toss()) c.options.query_offset = long(pick(0, c.s.keys + 5)) - 5;
    return c.run();
  });
}

TEST(Attention, TakesTheHeadSizesOfRealModelsOnSeveralThreads) {
  const Threads threads(3);
  EXPECT_TRUE(
      (AttentionCase{{.batch = 2, .heads = 4, .kv_heads = 1, .queries = 1, .keys = 70, .head_size = 128}}
           .run()));
  EXPECT_TRUE((AttentionCase{{.queries = 1, .keys = 33, .head_size = 208}, DType::bf16}.run()));
  EXPECT_TRUE((AttentionCase{.s = {.queries = 110, .head_size = 64}, .options = {.causal = true}}.run()));
}

TEST(Attention, ShrinksEarlierBlocksWhenLargerScoresFollow) {
  for (const size_t queries : kForEachKernel) {
    AttentionCase c{.s = {.queries = queries, .keys = 200, .head_size = 2}, .masked = true};
    for (size_t i = 0; i < queries * 200; ++i)
      c.mask.array.set(i, i % 200 < 100 ? -INFINITY : i % 200 * (i / 200 % 3));
    EXPECT_TRUE(c.run(1e-4));  // a score of 400 has five decimals left
  }
}

TEST(Attention, KeepsSpecialValuesToTheirOwnQuery) {
  for (const size_t queries : kForEachKernel) {
    for (const double special : {double{NAN}, double{INFINITY}, -double{INFINITY}, -double{FLT_MAX}}) {
      AttentionCase c{.s = {.queries = queries, .keys = 100, .head_size = 2}, .masked = true};
      c.mask.array.set(17, special);
      for (size_t key = 0; key < 100; ++key) c.mask.array.set(200 + key, special);
      EXPECT_TRUE(c.run()) << special;
    }
  }
}

TEST(Attention, IgnoresKeysThatLieInTheFuture) {
  for (const size_t queries : kForEachKernel) {
    AttentionCase c{.s = {.queries = queries, .head_size = 1}, .options = {.causal = true}};
    c.k.array.set(queries - 1, NAN);
    EXPECT_TRUE(c.run());
    for (const std::ptrdiff_t offset : {PTRDIFF_MIN, PTRDIFF_MAX}) {
      c.options.query_offset = offset;
      EXPECT_TRUE(c.run());
    }
  }
}

TEST(Attention, RefusesBadArguments) {
  float x[16] = {}, y[16] = {};
  bf16 halves[16] = {};
  const AttentionShape shape{.heads = 2, .queries = 2, .head_size = 4};
  EXPECT_REFUSED("cannot share 2", attention_direct({.heads = 3, .kv_heads = 2}, x, x, x, y));
  EXPECT_REFUSED("cannot share 0", attention_direct({.heads = 3, .kv_heads = 0}, x, x, x, y));
  EXPECT_REFUSED("but v is bfloat16", attention_direct(shape, x, x, halves, y));
  EXPECT_REFUSED("k is null", attention_direct(shape, x, {}, x, y));
  EXPECT_REFUSED("out overlaps v", attention_direct(shape, x, x, y, y));
  EXPECT_REFUSED("out overlaps itself", attention_direct(shape, x, x, x, y, {.out_strides = {{0, 4, 4}}}));
  EXPECT_REFUSED("q is too large", attention_direct(shape, x, x, x, y, {.q_strides = {{0, PTRDIFF_MIN, 4}}}));
  EXPECT_REFUSED("only for causal", attention_direct(shape, x, x, x, y, {.query_offset = 1}));
}

}  // namespace
}  // namespace tilekit::test
