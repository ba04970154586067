#include <algorithm>
#include <numeric>

#include "compare.h"

namespace tilekit::gpu {
namespace {

using Reduction = void(const float*, int64_t, float*, Stream);

float reduced(Reduction* reduction, const Operand<float>& x) {
  Operand<float> result(1, 1, {}, [](int, int) { return 12345; });
  reduction(x.data(), x.in().columns, result.data(), test_stream());
  result.download();
  return result[0][0];
}

TEST(Reduce, AnyLengthAndAlignment) {
  for (const int count : {1, 17, 129, 1024, 1025, 40'001}) {
    for (const Layout layout : {Layout{}, Layout{.offset = 1}}) {
      const Operand<float> x(1, count, layout, uniform(-2, -1));
      const double total = std::accumulate(x[0], x[0] + count, 0.);
      EXPECT_NEAR(reduced(sum, x), total, -1e-6 * total) << count;
      EXPECT_EQ(reduced(max, x), *std::max_element(x[0], x[0] + count)) << count;
    }
  }
}

TEST(Reduce, MoreItemsThanTheGridHasThreads) {
  constexpr int kCount = (1 << 20) + 1027;
  EXPECT_EQ(reduced(sum, {1, kCount, {}, [](int, int) { return 1; }}), kCount);
}

TEST(Reduce, Extremes) {
  EXPECT_EQ(reduced(sum, row_of({})), 0);
  EXPECT_EQ(reduced(max, row_of({})), -kInfinity);
  EXPECT_EQ(reduced(max, row_of({1, kInfinity, -kInfinity})), kInfinity);
  EXPECT_TRUE(std::isnan(reduced(sum, row_of({1, kInfinity, -kInfinity}))));
  for (const int place : {0, 1, 130, 2050}) {
    EXPECT_TRUE(std::isnan(reduced(max, {1, 2051, {}, [=](int, int j) { return j == place ? kNan : 1; }})));
  }
}

// The operators on rows, by their definitions in double precision.
using Row = std::vector<double>;

Row softmax_of(Row row) {
  const double largest = *std::max_element(row.begin(), row.end());
  for (double& item : row) item = std::exp(item - largest);
  const double total = std::accumulate(row.begin(), row.end(), 0.);
  for (double& item : row) item /= total;
  return row;
}

Row rms_norm_of(Row row) {
  const double mean_square = std::inner_product(row.begin(), row.end(), row.begin(), 0.) / row.size();
  for (double& item : row) item /= std::sqrt(mean_square + 1e-5);
  return row;
}

Row layer_norm_of(Row row) {
  const double mean = std::accumulate(row.begin(), row.end(), 0.) / row.size();
  for (double& item : row) item -= mean;
  return rms_norm_of(row);
}

struct RowOperator {
  const char* name;
  void (*run)(Matrix<const float>, Matrix<float>);
  Row (*definition)(Row);
  double absolute_error;
};

const RowOperator kRowOperators[] = {
    {"softmax", [](auto x, auto out) { softmax(x, out, test_stream()); }, softmax_of, 1e-37},
    {"layer_norm", [](auto x, auto out) { layer_norm(x, nullptr, nullptr, out, 1e-5f, test_stream()); },
     layer_norm_of, 2e-6},
    {"rms_norm", [](auto x, auto out) { rms_norm(x, nullptr, out, 1e-5f, test_stream()); }, rms_norm_of, 0},
};

class OnRows : public testing::TestWithParam<RowOperator> {
 protected:
  static testing::AssertionResult agrees(const Operand<float>& x, Operand<float>& out) {
    std::vector<Row> rows;
    for (int i = 0; i < x.in().rows && x.in().columns > 0; ++i) {
      rows.push_back(GetParam().definition(Row(x[i], x[i] + x.in().columns)));
    }
    GetParam().run(x.in(), out.out());
    return matches(out, [&](int i, int j) {
      return Expected{rows[i][j], 1e-5 * std::abs(rows[i][j]) + GetParam().absolute_error};
    });
  }
};

INSTANTIATE_TEST_SUITE_P(, OnRows, testing::ValuesIn(kRowOperators),
                         [](const auto& test) { return test.param.name; });

TEST_P(OnRows, AwkwardSizes) {
  for (const int rows : {0, 1, 17}) {
    for (const int columns : {0, 1, 17, 129, 1001}) {
      Operand<float> out(rows, columns);
      EXPECT_TRUE(agrees({rows, columns, {}, uniform(-5, 5)}, out));
    }
  }
}

TEST_P(OnRows, AnyShapeAndLayout) {
  EXPECT_TRUE(rc::check([] {
    const int rows = any_up_to(5), columns = any_up_to(700);
    Operand<float> out(rows, columns, any_layout());
    RC_ASSERT(bool(agrees({rows, columns, any_layout(), uniform(-5, 5)}, out)));
  }));
}

// exp would overflow on these, and their variance is lost in mean(x²) - mean(x)².
TEST_P(OnRows, ALargeMeanInPlace) {
  Operand<float> x(3, 700, {.gap = 1}, uniform(1e6, 1e6 + 4));
  EXPECT_TRUE(agrees(x, x));
}

TEST_P(OnRows, Extremes) {
  const float rows[][3] = {{0, 0, 0},
                           {7, 7, 7},
                           {1, kNan, 2},
                           {1, 2, kInfinity},
                           {-kInfinity, 1, 2},
                           {kInfinity, 1, 2},
                           {-kInfinity, -kInfinity, -kInfinity},
                           {-1e18f, 0, 1e18f}};
  Operand<float> out(std::size(rows), 3);
  EXPECT_TRUE(agrees({std::size(rows), 3, {}, [&](int i, int j) { return rows[i][j]; }}, out));
}

TEST(Norms, ScaleAndShift) {
  constexpr int kColumns = 601;
  const Operand<float> x(1, kColumns, {}, uniform(-5, 5, 1));
  const Operand<float> scale(1, kColumns, {}, uniform(-2, 2, 2)), shift(1, kColumns, {}, uniform(-2, 2, 3));
  const Row by_layer = layer_norm_of(Row(x[0], x[0] + kColumns)),
            by_rms = rms_norm_of(Row(x[0], x[0] + kColumns));
  Operand<float> out(1, kColumns);

  layer_norm(x.in(), scale.data(), shift.data(), out.out(), 1e-5f, test_stream());
  EXPECT_TRUE(
      matches(out, [&](int, int j) { return Expected{by_layer[j] * scale[0][j] + shift[0][j], 1e-5}; }));
  layer_norm(x.in(), nullptr, shift.data(), out.out(), 1e-5f, test_stream());
  EXPECT_TRUE(matches(out, [&](int, int j) { return Expected{by_layer[j] + shift[0][j], 1e-5}; }));
  rms_norm(x.in(), scale.data(), out.out(), 1e-5f, test_stream());
  EXPECT_TRUE(matches(out, [&](int, int j) { return Expected{by_rms[j] * scale[0][j], 1e-5}; }));
}

}  // namespace
}  // namespace tilekit::gpu
