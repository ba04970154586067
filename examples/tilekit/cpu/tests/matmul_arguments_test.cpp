#include <gtest/gtest.h>

#include <vector>

#include "support.h"
#include "tilekit/matmul.h"

namespace tilekit::test {
namespace {

class MatmulArguments : public testing::Test {
 protected:
  std::vector<float> memory = std::vector<float>(192, 1);
  float *a = &memory[0], *b = &memory[64], *c = &memory[128];
  float* null = nullptr;
  std::int8_t bytes[64] = {};
  std::int32_t integers[64] = {};
  bf16 halves[64] = {};

  bool untouched() const { return memory == std::vector<float>(192, 1); }
};

TEST_F(MatmulArguments, PointersAndSizesMustBeSound) {
  EXPECT_REFUSED("matmul_direct: a is null", matmul_direct(2, 2, 2, null, b, c));
  EXPECT_REFUSED("b is null", matmul_direct(2, 2, 2, a, null, c));
  EXPECT_REFUSED("c is null", matmul_direct(2, 2, 0, a, b, null));
  EXPECT_REFUSED("a is not aligned",
                 matmul_direct(2, 2, 2, {reinterpret_cast<char*>(a) + 1, DType::f32}, b, c));
  EXPECT_REFUSED("rows of a have 4 elements but are 3 apart", matmul_direct(2, 2, 4, a, b, c, {.lda = 3}));
  EXPECT_REFUSED("rows of b have 4", matmul_direct(2, 2, 4, a, b, c, {.transpose_b = true, .ldb = 2}));
  EXPECT_REFUSED("rows of c have 2", matmul_direct(2, 2, 4, a, b, c, {.ldc = 1}));
  EXPECT_REFUSED("negative: m, n and k are -1, 0 and 2", matmul_direct(-1, 0, 2, a, b, c));
  EXPECT_REFUSED("too large", matmul_direct(1ull << 32, 1ull << 32, 2, a, b, c));
  EXPECT_REFUSED("too large", matmul_direct(2, 2, 2, a, b, c, {.lda = static_cast<size_t>(-2)}));
  EXPECT_REFUSED("unknown activation", matmul_direct(2, 2, 2, a, b, c, {.activation = Activation{99}}));
  EXPECT_TRUE(untouched());
}

TEST_F(MatmulArguments, TypesMustGoTogether) {
  EXPECT_REFUSED("cannot multiply float32 by bfloat16", matmul_direct(2, 2, 2, a, halves, c));
  EXPECT_REFUSED("cannot multiply int32 by int32", matmul_direct(2, 2, 2, integers, integers, c));
  EXPECT_REFUSED("cannot be stored as int32", matmul_direct(2, 2, 2, a, b, integers));
  EXPECT_REFUSED("cannot be stored as int8", matmul_direct(2, 2, 2, bytes, bytes, bytes + 32));
  EXPECT_REFUSED("takes no scales", matmul_direct(2, 2, 2, bytes, bytes, integers, {.scale = 2}));
  EXPECT_REFUSED("takes no scales", matmul_direct(2, 2, 2, bytes, bytes, integers, {.bias = a}));
  EXPECT_REFUSED("overflow beyond 131071", matmul_direct(1, 1, 131072, bytes, bytes, integers));
  if (!has_backend(Backend::onednn)) {
    EXPECT_REFUSED("TILEKIT_ONEDNN", matmul_direct(2, 2, 2, a, b, c, {.backend = Backend::onednn}));
  }
}

TEST_F(MatmulArguments, PackedWeightsBringTheirOwnLayout) {
  PackedWeights packed = reorder_direct(2, 3, b, {.type = DType::i8});
  EXPECT_REFUSED("no transpose_b or ldb", matmul_direct(2, a, packed, c, {.transpose_b = true}));
  EXPECT_REFUSED("own b_scales", matmul_direct(2, a, packed, c, {.b_scales = b}));
  EXPECT_REFUSED("own a_scales", matmul_direct(2, a, packed, c, {.a_scales = b}));
  EXPECT_REFUSED("takes no scales", matmul_direct(2, bytes, packed, integers));
  EXPECT_REFUSED("cannot multiply int8 by float32", matmul_direct(2, bytes, reorder_direct(2, 3, b), c));
  const MatmulProblem wrong_size = {.m = 2, .n = 2, .k = 2, .a = a, .packed = &packed, .c = c};
  EXPECT_REFUSED("packed weights have 2 and 3, in problem 0", group_matmul_direct({&wrong_size, 1}));
  const PackedWeights taken = std::move(packed);
  EXPECT_REFUSED("moved from", matmul_direct(2, a, packed, c));
}

TEST_F(MatmulArguments, EmptyMatricesNeedNoMemory) {
  matmul_direct(0, 5, 5, null, b, null);
  matmul_direct(5, 0, 5, a, null, null);
  group_matmul_direct({});
  EXPECT_TRUE(untouched());
  const float bias[] = {-3, 4};
  matmul_direct(1, 2, 0, null, null, c, {.bias = bias, .activation = Activation::relu});
  EXPECT_EQ(std::vector(c, c + 3), (std::vector<float>{0, 4, 1}));
}

TEST_F(MatmulArguments, TheOutputMayNotOverlapAnInput) {
  EXPECT_REFUSED("c overlaps a", matmul_direct(4, 4, 4, a, b, a));
  EXPECT_REFUSED("c overlaps b", matmul_direct(4, 4, 4, a, b, b + 15));
  EXPECT_REFUSED("c overlaps bias", matmul_direct(4, 4, 4, a, b, c, {.bias = c - 3}));
  EXPECT_REFUSED("c overlaps a_scales", matmul_direct(4, 4, 4, a, b, c, {.a_scales = c + 15}));
  EXPECT_REFUSED("c overlaps a", matmul_direct(4, 4, 4, a, b, a + 5, {.lda = 8, .ldc = 8}));
  EXPECT_TRUE(untouched());
  matmul_direct(4, 4, 4, a, a, a + 16);
  EXPECT_EQ(a[16], 4);
}

TEST_F(MatmulArguments, AGroupMayFillColumnsOfOneMatrix) {
  std::vector<MatmulProblem> group = {
      {.m = 2, .n = 2, .k = 3, .a = a, .b = b, .c = c, .options = {.ldc = 4}},
      {.m = 2, .n = 2, .k = 5, .a = a, .b = b, .c = c + 1, .options = {.ldc = 4}}};
  EXPECT_REFUSED("c of problem 1 overlaps c of problem 0", group_matmul_direct(group));
  group[1].c = c + 32;
  group[1].a = c - 1;
  EXPECT_REFUSED("c of problem 0 overlaps a of problem 1", group_matmul_direct(group));
  group[1].a = c + 1;
  EXPECT_REFUSED("a of problem 1 overlaps c of problem 0", group_matmul_direct(group));
  EXPECT_TRUE(untouched());
  group[1].a = a;
  group[1].c = c + 2;
  group_matmul_direct(group);
  EXPECT_EQ(std::vector(c, c + 9), (std::vector<float>{3, 3, 5, 5, 3, 3, 5, 5, 1}));
}

TEST_F(MatmulArguments, ReorderingChecksItsOwn) {
  EXPECT_REFUSED("reorder_direct: b is null", reorder_direct(2, 2, null));
  EXPECT_REFUSED("cannot pack int8 as float32", reorder_direct(2, 2, bytes, {.type = DType::f32}));
  EXPECT_REFUSED("cannot pack int32", reorder_direct(2, 2, integers));
  EXPECT_REFUSED("are 1 apart", reorder_direct(2, 2, b, {.ldb = 1}));
  EXPECT_REFUSED("too large", reorder_direct(0, -1, b));
  EXPECT_REFUSED("too large", reorder_direct(-1, 0, b));
  EXPECT_REFUSED("x must be float32 or bfloat16", quantize_direct(2, 2, bytes, bytes + 32, c));
  EXPECT_REFUSED("scales overlaps x", quantize_direct(2, 2, a, bytes, a + 3));
  EXPECT_REFUSED("cannot convert float32 to int8", convert_direct(2, a, bytes));
  EXPECT_REFUSED("to partly overlaps from", convert_direct(8, a, reinterpret_cast<bf16*>(a)));
}

}  // namespace
}  // namespace tilekit::test
