#include <numbers>

#include "compare.h"

namespace tilekit::gpu {
namespace {

struct Definition {
  const char* name;
  Activation activation;
  double (*function)(double);
  double at_minus_infinity;
};

double gelu_by_tanh(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

const Definition kDefinitions[] = {
    {"relu", Activation::relu, [](double x) { return std::max(x, 0.); }, 0},
    {"sigmoid", Activation::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, 0},
    {"tanh", Activation::tanh, [](double x) { return std::tanh(x); }, -1},
    {"silu", Activation::silu, [](double x) { return x / (1 + std::exp(-x)); }, 0},
    {"gelu", Activation::gelu, [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }, 0},
    {"gelu_tanh", Activation::gelu_tanh, gelu_by_tanh, 0},
};

class Activate : public testing::TestWithParam<Definition> {
 protected:
  // The error is relative to the result or to the input, whichever is larger, and so holds near 0 too.
  static testing::AssertionResult agrees(const Operand<float>& x, Operand<float>& out) {
    const std::vector<float> inputs(x[0], x[0] + x.in().columns);
    activate(GetParam().activation, x.data(), out.data(), inputs.size(), test_stream());
    return matches(out, [&](int, int j) {
      const double value =
          inputs[j] == -kInfinity ? GetParam().at_minus_infinity : GetParam().function(inputs[j]);
      return Expected{value, 1e-6 * std::max<double>(std::abs(value), std::min(1.f, std::abs(inputs[j])))};
    });
  }
};

INSTANTIATE_TEST_SUITE_P(, Activate, testing::ValuesIn(kDefinitions),
                         [](const auto& test) { return test.param.name; });

TEST_P(Activate, AnyLengthAndAlignment) {
  for (const int count : {0, 1, 17, 129, 1027}) {
    for (const Layout layout : {Layout{}, Layout{.offset = 1}}) {
      Operand<float> out(1, count);
      EXPECT_TRUE(agrees({1, count, layout, uniform(-6, 6)}, out));
    }
  }
}

TEST_P(Activate, ExtremesInPlace) {
  auto x = row_of({0, -0.f, 1e-30f, -1e-6f, 0.2499f, 0.25f, 20, -20, 100, -100, 3e38f, -3e38f, kInfinity,
                   -kInfinity, kNan});
  EXPECT_TRUE(agrees(x, x));
}

testing::AssertionResult add_agrees(int count, Layout x_layout, Layout y_layout, Layout out_layout) {
  const Operand<float> x(1, count, x_layout, uniform(-1, 1, 1)), y(1, count, y_layout, uniform(-1, 1, 2));
  Operand<float> out(1, count, out_layout);
  add(x.data(), y.data(), out.data(), count, test_stream());
  return matches(out, [left = x[0], right = y[0]](int, int j) { return Expected{left[j] + right[j]}; });
}

TEST(Add, AnyLengthAndAlignment) {
  for (const int count : {0, 1, 17, 129}) {
    EXPECT_TRUE(add_agrees(count, {}, {}, {}));
    EXPECT_TRUE(add_agrees(count, {.offset = 1}, {}, {}));
    EXPECT_TRUE(add_agrees(count, {}, {.offset = 2}, {}));
    EXPECT_TRUE(add_agrees(count, {}, {}, {.offset = 3}));
  }
}

TEST(Add, MoreItemsThanTheGridHasThreads) { EXPECT_TRUE(add_agrees((1 << 20) + 1027, {}, {}, {})); }

TEST(Add, InPlace) {
  auto x = row_of({1, 2, 3, 4, 5});
  add(x.data(), x.data(), x.data(), 5, test_stream());
  EXPECT_TRUE(matches(x, [](int, int j) { return Expected{2. * (j + 1)}; }));
}

testing::AssertionResult transpose_agrees(int rows, int columns, Layout x_layout = {},
                                          Layout out_layout = {}) {
  const Operand<float> x(rows, columns, x_layout, uniform(-1, 1));
  Operand<float> out(columns, rows, out_layout);
  transpose(x.in(), out.out(), test_stream());
  return matches(out, [&](int i, int j) { return Expected{x[j][i]}; });
}

TEST(Transpose, AwkwardSizes) {
  for (const int rows : {0, 1, 17, 129}) {
    for (const int columns : {0, 1, 17, 129}) EXPECT_TRUE(transpose_agrees(rows, columns));
  }
}

TEST(Transpose, AnyShapeAndLayout) {
  EXPECT_TRUE(rc::check(
      [] { RC_ASSERT(bool(transpose_agrees(any_up_to(99), any_up_to(99), any_layout(), any_layout()))); }));
}

TEST(Transpose, TallerThanOneLaunch) { EXPECT_TRUE(transpose_agrees(kTall, 1)); }

}  // namespace
}  // namespace tilekit::gpu
