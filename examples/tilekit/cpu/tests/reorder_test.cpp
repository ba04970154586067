#include "tilekit/reorder.h"

#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "matmul_case.h"

namespace tilekit::test {
namespace {

// The nearer of the two bf16 values around x, found by comparing distances.
std::uint16_t nearest_bf16(float x) {
  const std::uint32_t toward_zero = std::bit_cast<std::uint32_t>(x) >> 16;
  const auto distance = [&](std::uint32_t bits) {
    const double value = std::abs(std::bit_cast<float>(bits << 16));
    return std::abs((std::isinf(value) ? 0x1p128 : value) - std::abs(x));
  };
  const double down = distance(toward_zero), up = distance(toward_zero + 1);
  return toward_zero + (up < down || (up == down && toward_zero % 2));
}

TEST(Convert, RoundsToTheNearestBf16AndBack) {
  std::vector<float> x;
  for (std::uint32_t high = 0; high < 1 << 16; ++high) {
    for (const std::uint32_t low : {0x0001, 0x7fff, 0x8000, 0x8001})
      x.push_back(std::bit_cast<float>(high << 16 | low));
  }
  x.push_back(1);  // leaves a part of a vector
  std::vector<bf16> rounded(x.size());
  std::vector<float> back(x.size());
  convert_direct(x.size(), x.data(), rounded.data());
  convert_direct(x.size(), rounded.data(), back.data());
  for (size_t i = 0; i < x.size(); ++i) {
    const bool right = std::isnan(x[i]) ? std::isnan(back[i]) : rounded[i].bits == nearest_bf16(x[i]);
    ASSERT_TRUE(right && rounded[i].bits == bf16(x[i]).bits) << x[i];
    ASSERT_TRUE(std::bit_cast<std::uint32_t>(back[i]) == std::uint32_t{rounded[i].bits} << 16) << x[i];
  }
}

TEST(Quantize, IsWithinHalfAStepAndUsesTheWholeRange) {
  for (const DType type : {DType::f32, DType::bf16}) {
    for (size_t columns = 1; columns < 70; ++columns) {
      const StoredMatrix x = MatmulTrial({.m = 3, .k = columns, .type = type, .gap = 2}).a;
      std::vector<std::int8_t> quantized(3 * columns);
      float scales[3];
      quantize_direct(3, columns, {x.bytes.data(), type}, quantized.data(), scales, x.stride);
      for (size_t row = 0; row < 3; ++row) {
        int largest = 0;
        for (size_t at = 0; at < columns; ++at) {
          const int level = quantized[row * columns + at];
          ASSERT_NEAR(level, x.get(row, at) / scales[row], 0.50001);
          largest = std::max(largest, std::abs(level));
        }
        ASSERT_EQ(largest, 127);
      }
    }
  }
}

TEST(Quantize, TakesRowsOfZerosAndOfExtremes) {
  const float x[] = {0, -0.f, 1, NAN, -INFINITY, 1, -FLT_MAX, 1, 1e-44f, 0};
  std::vector<std::int8_t> quantized(10, 9);
  float scales[5];
  quantize_direct(5, 2, x, quantized.data(), scales);
  EXPECT_EQ(quantized, (std::vector<std::int8_t>{0, 0, 0, 0, 0, 0, -127, 0, 0, 0}));
  EXPECT_EQ(scales[0], 0);
  EXPECT_TRUE(std::isnan(scales[1]) && std::isnan(scales[2]));
  EXPECT_EQ(scales[3], FLT_MAX / 127);
}

// Multiplying by the identity shows what was packed, and has the matmul convert a float A.
TEST(Reorder, ConvertsAndQuantisesEachColumn) {
  constexpr size_t kK = 37, kN = 45;
  std::vector<float> identity(kK * kK), unpacked(kK * kN);
  for (size_t i = 0; i < kK; ++i) identity[i * kK + i] = 1;
  for (const bool transpose : {false, true}) {
    for (const DType from : {DType::f32, DType::bf16}) {
      StoredMatrix b = MatmulTrial({.n = kN, .k = kK, .type = from, .transpose_b = transpose, .gap = 3}).b;
      for (size_t at = 0; at < kK * kN; ++at)
        b.set(at / kN, at % kN, std::ldexp(b.get(at / kN, at % kN), at % kN));
      for (const auto& [type, error] :
           {std::pair(DType::f32, 0.), {DType::bf16, 1. / 512}, {DType::i8, 0.501 / 127}}) {
        const PackedWeights packed = reorder_direct(
            kK, kN, {b.bytes.data(), from}, {.transpose_b = transpose, .ldb = b.stride, .type = type});
        EXPECT_EQ(packed.type(), type);
        EXPECT_EQ(packed.scales().size(), type == DType::i8 ? kN : 0);
        matmul_direct(kK, identity.data(), packed, unpacked.data());
        for (size_t at = 0; at < kK * kN; ++at) {
          ASSERT_NEAR(unpacked[at], b.get(at / kN, at % kN), std::ldexp(error, at % kN)) << name_of(type);
        }
      }
    }
  }
}

TEST(Reorder, WeightsOutliveTheirSourceAndAChangeOfInstructionSet) {
  const Isa isa = active_isa();
  for (const DType type : {DType::f32, DType::bf16, DType::i8}) {
    MatmulTrial trial({.m = 5, .n = 40, .k = 21, .type = type, .packed = true});
    const auto source = trial.b.bytes;
    std::ranges::fill(trial.b.bytes, 0);
    set_isa(isa == Isa::portable ? supported_isas().back() : Isa::portable);
    trial.run();
    set_isa(isa);
    trial.b.bytes = source;
    EXPECT_EQ(trial.mistake(), "");
  }
}

}  // namespace
}  // namespace tilekit::test
