#include "arrays.h"
#include "support.h"
#include "tilekit/normalization.h"
#include "tilekit/softmax.h"

namespace tilekit::test {
namespace {

Doubles plain_softmax(Doubles row) {
  double largest = -INFINITY, total = 0;
  for (const double x : row) largest = std::max(largest, x);
  for (double& x : row) total += x = std::exp(x - largest);
  for (double& x : row) x /= total;
  return row;
}

Doubles plain_norm(Doubles row, bool centred, double epsilon = 1e-5) {
  double mean = 0, squares = 0;
  if (centred) {
    for (const double x : row) mean += x;
    mean /= row.size();
  }
  for (const double x : row) squares += (x - mean) * (x - mean);
  for (double& x : row) x = (x - mean) / std::sqrt(squares / row.size() + epsilon);
  return row;
}

// Two matrices with gaps between their rows, or one that is worked on in place.
struct RowsCase {
  size_t rows = pick(0, 4), size;
  bool in_place = pick(0, 3) == 0;
  size_t ldx = size + pick(0, 2), ldy = in_place ? ldx : size + pick(0, 2);
  Array x = matrix(ldx), apart = matrix(ldy);
  Doubles before = x.values(), expected = y().values();  // the gaps must keep their values

  Array matrix(size_t stride) const {
    return Array::random(pick_floating(), rows ? (rows - 1) * stride + size : 0, 8);
  }
  Array& y() { return in_place ? x : apart; }
};

TEST(Softmax, MatchesTheDefinitionOnAnyAxis) {
  holds([] {
    const size_t inner = toss() ? 1 : pick(0, 70), columns = pick(0, inner == 1 ? 150 : 5);
    RowsCase c{.size = columns * inner};
    for (size_t lane = 0; lane < c.rows * inner; ++lane) {
      const size_t row = lane / inner, first = lane % inner;
      Doubles values;
      for (size_t i = 0; i < columns; ++i) values.push_back(c.before[row * c.ldx + i * inner + first]);
      values = plain_softmax(values);
      for (size_t i = 0; i < columns; ++i) c.expected[row * c.ldy + i * inner + first] = values[i];
    }
    softmax_direct(c.rows, columns, c.x, c.y(), {inner, c.ldx, c.ldy});
    return close(c.y(), c.expected, 2e-6, 0);
  });
}

TEST(Norms, MatchTheirDefinitions) {
  holds([] {
    const bool centred = toss(), scaled = toss(), shifted = toss();
    RowsCase c{.size = pick(0, 150)};
    const Array weight = Array::random(pick_floating(), c.size),
                bias = Array::random(pick_floating(), c.size);
    const Doubles weights = weight.values(), biases = bias.values();
    for (size_t row = 0; row < c.rows; ++row) {
      const auto first = c.before.begin() + row * c.ldx;
      const Doubles normal = plain_norm({first, first + c.size}, centred, 0.25);
      for (size_t i = 0; i < c.size; ++i) {
        c.expected[row * c.ldy + i] = normal[i] * (scaled ? weights[i] : 1) + (shifted ? biases[i] : 0);
      }
    }
    const NormOptions options{scaled ? weight : Input{}, shifted ? bias : Input{}, 0.25f, c.ldx, c.ldy};
    (centred ? layer_norm_direct : rms_norm_direct)(c.rows, c.size, c.x, c.y(), options);
    return close(c.y(), c.expected);
  });
}

TEST(BatchNorm, MatchesTheDefinitionInBothLayouts) {
  holds([] {
    const size_t batch = pick(0, 3), channels = pick(0, 20), pixels = toss() ? 1 : pick(0, 20);
    const bool affine = toss();
    const auto per_channel = [=] { return Array::random(pick_floating(), channels); };
    const Array x = Array::random(pick_floating(), batch * channels * pixels);
    const Array mean = per_channel(), variance = per_channel(), weight = per_channel(), bias = per_channel();
    const Doubles m = mean.values(), v = variance.values(), w = weight.values(), b = bias.values();
    Doubles expected = x.values();
    Array y(pick_floating(), expected);
    for (size_t i = 0; i < expected.size(); ++i) {
      const size_t c = i / pixels % channels;
      expected[i] = (expected[i] - m[c]) / std::sqrt(v[c] + 3) * (affine ? w[c] : 1) + (affine ? b[c] : 0);
    }
    batch_norm_direct(batch, channels, pixels, x, mean, variance, y,
                      {affine ? weight : Input{}, affine ? bias : Input{}, 3});
    return close(y, expected);
  });
}

void expect_right_on(const Doubles& row, double tolerance = 2e-6) {
  const Array x(DType::f32, row);
  Array y = x;
  softmax_direct(1, row.size(), x, y);
  EXPECT_TRUE(close(y, plain_softmax(x.values()), tolerance, 1e-30));
  layer_norm_direct(1, row.size(), x, y);
  EXPECT_TRUE(close(y, plain_norm(x.values(), true), tolerance));
  rms_norm_direct(1, row.size(), x, y);
  EXPECT_TRUE(close(y, plain_norm(x.values(), false), tolerance));
}

TEST(Rows, TreatSpecialValuesAsTheDefinitionsDo) {
  for (const double special : {double{NAN}, double{INFINITY}, -double{INFINITY}, 1e30, -1e30, 3e38}) {
    SCOPED_TRACE(special);
    expect_right_on(Doubles(19, special));
    for (const size_t position : {0, 5, 18}) {
      Doubles row = Array::random(DType::f32, 19).values();
      row[position] = special;
      expect_right_on(row);
    }
  }
  Array columns(DType::f32, {NAN, INFINITY, -INFINITY, -INFINITY, /**/ 0, 0, 0, -INFINITY});
  softmax_direct(1, 2, columns, columns, {.inner = 4});
  EXPECT_TRUE(close(columns, {NAN, NAN, 0, NAN, /**/ NAN, NAN, 1, NAN}, 0));
}

TEST(Rows, KeepTheirDigitsWhenLongOrFarFromZero) {
  Doubles far = Array::random(DType::f32, 1000).values();
  for (double& x : far) x += 1e6;
  expect_right_on(far);
  Doubles long_row(100'000, 0.1);
  long_row[7] = 0.7;
  expect_right_on(long_row);
}

TEST(Rows, AreSharedAmongThreads) {
  const Threads threads(3);
  const size_t rows = 101, columns = 257;
  Array x = Array::random(DType::bf16, rows * columns);
  const Doubles before = x.values();
  Doubles expected;
  for (auto row = before.begin(); row != before.end(); row += columns) {
    for (const double value : plain_softmax({row, row + columns})) expected.push_back(value);
  }
  softmax_direct(rows, columns, x, x);
  EXPECT_TRUE(close(x, expected, 2e-6, 0));
}

TEST(Rows, RefuseBadArguments) {
  float x[8] = {}, y[8] = {};
  std::int8_t bytes[8] = {};
  EXPECT_REFUSED("x must be float32 or bfloat16", softmax_direct(2, 4, bytes, y));
  EXPECT_REFUSED("y is null", softmax_direct(2, 4, x, Output{}));
  EXPECT_REFUSED("partly overlaps", softmax_direct(1, 4, x, x + 1));
  EXPECT_REFUSED("partly overlaps", softmax_direct(1, 4, x, reinterpret_cast<bf16*>(x)));
  EXPECT_REFUSED("are 3 apart", softmax_direct(2, 4, x, y, {.ldx = 3}));
  EXPECT_REFUSED("too large", softmax_direct(1, size_t{1} << 40, x, y, {.inner = size_t{1} << 40}));
  EXPECT_REFUSED("too large", layer_norm_direct(-1, 4, x, y));
  EXPECT_REFUSED("y overlaps weight", layer_norm_direct(2, 4, x, y, {.weight = y + 4}));
  EXPECT_REFUSED("epsilon", rms_norm_direct(2, 4, x, y, {.epsilon = NAN}));
  EXPECT_REFUSED("variance is null", batch_norm_direct(1, 2, 4, x, x, {}, y));
}

}  // namespace
}  // namespace tilekit::test
