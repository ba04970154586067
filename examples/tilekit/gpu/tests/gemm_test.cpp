#include <string>
#include <type_traits>

#include "compare.h"

namespace tilekit::gpu {
namespace {

double value_of(float item) { return item; }
double value_of(int8_t item) { return item; }
double value_of(Half item) {  // of a normal number
  return std::ldexp((item.bits >> 15 ? -1 : 1) * (1024 + (item.bits & 1023)), (item.bits >> 10 & 31) - 25);
}

template <class T>
auto random_items(unsigned seed) {
  return [engine = std::minstd_rand(seed)](int, int) mutable {
    const unsigned bits = engine() >> 4;
    if constexpr (std::is_same_v<T, Half>) {
      return Half{uint16_t((bits & 0x8fff) | 0x3000)};  // of either sign, from 1/8 to 2
    } else {
      return T(std::is_same_v<T, float> ? int16_t(bits) / 16384. : int8_t(bits));
    }
  };
}

template <class T>
std::vector<double> values_of(const Operand<T>& operand) {
  const Matrix<const T> shape = operand.in();
  std::vector<double> values;
  for (int i = 0; i < shape.rows; ++i) {
    for (int j = 0; j < shape.columns; ++j) values.push_back(value_of(operand[i][j]));
  }
  return values;
}

struct Case {
  int m, n, k;
  Layout a = {}, b = {}, c = {};
};

template <class T, class Sum>
testing::AssertionResult agrees(Step step, const Case& it) {
  const Operand<T> a(it.m, it.k, it.a, random_items<T>(1)), b(it.n, it.k, it.b, random_items<T>(2));
  Operand<Sum> c(it.m, it.n, it.c);
  gemm(step, a.in(), b.in(), c.out(), test_stream());

  const std::vector<double> left = values_of(a), right = values_of(b);
  const auto dot = [&](int i, int j) {
    const double *x = left.data() + i * it.k, *y = right.data() + j * it.k;
    double sum = 0, magnitude = 0;
    for (int at = 0; at < it.k; ++at) {
      const double product = x[at] * y[at];
      sum += product;
      magnitude += product < 0 ? -product : product;
    }
    // The bound for summing k products in fp32, in any order and with any rounding. Integers are exact.
    return Expected{sum, std::is_integral_v<Sum> ? 0 : it.k * 0x1p-23 * magnitude};
  };
  return matches(c, dot) << " (k is " << it.k << ")";
}

struct Kernel {
  const char* type;
  Step step;
  testing::AssertionResult (*check)(Step, const Case&);

  testing::AssertionResult operator()(const Case& it) const { return check(step, it); }
};

std::vector<Kernel> every_kernel() {
  std::vector<Kernel> kernels;
  for (int number = 1; number <= 7; ++number) {
    const auto step = static_cast<Step>(number);
    kernels.push_back(number <= 4 ? Kernel{"fp32", step, agrees<float, float>}
                                  : Kernel{"fp16", step, agrees<Half, float>});
    kernels.push_back({"int8", step, agrees<int8_t, int32_t>});
  }
  return kernels;
}

using Ladder = testing::TestWithParam<Kernel>;

INSTANTIATE_TEST_SUITE_P(, Ladder, testing::ValuesIn(every_kernel()), [](const auto& test) {
  return "step" + std::to_string(static_cast<int>(test.param.step)) + "_" + test.param.type;
});

TEST_P(Ladder, AwkwardSizes) {
  // Each pair of sizes occurs for each pair of m, n and k.
  const int sizes[] = {1, 17, 129};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) EXPECT_TRUE(GetParam()({sizes[i], sizes[j], sizes[(2 * i + 2 * j) % 3]}));
  }
}

TEST_P(Ladder, EmptyMatrices) {
  EXPECT_TRUE(GetParam()({0, 5, 3}));
  EXPECT_TRUE(GetParam()({5, 0, 3}));
  EXPECT_TRUE(GetParam()({17, 5, 0}));
}

// Aligned rows take the wide and the asynchronous loads. From one stage up to enough to reuse every buffer.
TEST_P(Ladder, AlignedRows) {
  for (const int k : {32, 64, 128, 192, 336}) EXPECT_TRUE(GetParam()({17, 24, k}));
  EXPECT_TRUE(GetParam()({128, 128, 64}));
  EXPECT_TRUE(GetParam()({17, 17, 203, {.gap = 5}, {.gap = 21}}));  // the last chunk of a row is cut short
}

TEST_P(Ladder, UnalignedPointers) {
  EXPECT_TRUE(GetParam()({17, 9, 128, {.offset = 1}, {}, {}}));
  EXPECT_TRUE(GetParam()({9, 17, 128, {}, {.offset = 3}, {}}));
  EXPECT_TRUE(GetParam()({3, 128, 16, {}, {}, {.offset = 1}}));
  EXPECT_TRUE(GetParam()({3, 128, 16, {}, {}, {.gap = 1}}));
}

TEST_P(Ladder, AnyShapeAndLayout) {
  EXPECT_TRUE(rc::check([] {
    const Case it{any_up_to(140), any_up_to(40), any_up_to(100), any_layout(), any_layout(), any_layout()};
    const auto result = GetParam()(it);
    if (!result) RC_FAIL(result.message());
  }));
}

TEST(Gemm, BandsOfBlocksCoverEveryTile) {
  EXPECT_TRUE((agrees<int8_t, int32_t>(Step::pipelined, {9 * 128 + 1, 129, 1})));
}

TEST(Gemm, TallerThanOneLaunch) { EXPECT_TRUE((agrees<float, float>(Step::naive, {kTall, 1, 1}))); }

TEST(Gemm, TheLongestInt8SumDoesNotOverflow) {
  const Operand<int8_t> lowest(1, kMaxInt8Depth, {}, [](int, int) { return -128; });
  Operand<int32_t> c(1, 1);
  gemm(Step::naive, lowest.in(), lowest.in(), c.out(), test_stream());
  EXPECT_TRUE(matches(c, [](int, int) { return Expected{128. * 128 * kMaxInt8Depth}; }));
}

}  // namespace
}  // namespace tilekit::gpu
