#include "matmul_case.h"

#include <cmath>
#include <cstring>
#include <numbers>
#include <random>
#include <sstream>

namespace tilekit::test {
namespace {

using std::size_t;

constexpr float kScale = 0.75f;

template <class T>
T read(const unsigned char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

void write(unsigned char* bytes, auto value) { std::memcpy(bytes, &value, sizeof value); }

// A quarter of the integers are the extremes, where saturating instructions go wrong.
double random_element(DType type, std::mt19937& random) {
  if (type != DType::i8) return static_cast<int>(random()) * 0x1p-31;
  if (random() % 4 == 0) return random() % 2 ? 127 : -128;
  return static_cast<int>(random() % 256) - 128;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const MatmulCase& x) {
  return stream << "m " << x.m << ", n " << x.n << ", k " << x.k << ", " << name_of(x.type) << " to "
                << name_of(x.output) << (x.transpose_a ? ", a transposed" : "")
                << (x.transpose_b ? ", b transposed" : "") << (x.packed ? ", packed" : "")
                << (x.scaled ? ", scaled" : "") << (x.biased ? ", biased" : "")
                << (x.backend == Backend::onednn ? ", oneDNN" : "") << ", gap " << x.gap << ", activation "
                << static_cast<int>(x.activation) << ", seed " << x.seed;
}

StoredMatrix::StoredMatrix(DType element_type, size_t rows, size_t columns, bool transpose, size_t gap)
    : type(element_type),
      transposed(transpose),
      width(transpose ? rows : columns),
      stride(width + gap),
      bytes(rows * columns == 0 ? 0 : ((transpose ? columns : rows) * stride - gap) * size_of(type), 0xff) {}

double StoredMatrix::get(size_t row, size_t column) const {
  const unsigned char* at =
      &bytes[(transposed ? column * stride + row : row * stride + column) * size_of(type)];
  if (type == DType::f32) return read<float>(at);
  if (type == DType::bf16) return static_cast<float>(read<bf16>(at));
  return type == DType::i8 ? read<std::int8_t>(at) : read<std::int32_t>(at);
}

void StoredMatrix::set(size_t row, size_t column, double value) {
  unsigned char* at = &bytes[(transposed ? column * stride + row : row * stride + column) * size_of(type)];
  if (type == DType::f32) return write(at, static_cast<float>(value));
  if (type == DType::bf16) return write(at, bf16(static_cast<float>(value)));
  write(at, static_cast<std::int8_t>(value));
}

bool StoredMatrix::gaps_are_untouched() const {
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] != 0xff && at / size_of(type) % stride >= width) return false;
  }
  return true;
}

MatmulTrial::MatmulTrial(const MatmulCase& x)
    : given(x),
      a(x.type, x.m, x.k, x.transpose_a, x.gap),
      b(x.type, x.k, x.n, x.transpose_b, x.gap),
      c(x.output, x.m, x.n, false, x.gap) {
  std::mt19937 random(x.seed);
  for (size_t at = 0; at < x.k; ++at) {
    for (size_t row = 0; row < x.m; ++row) a.set(row, at, random_element(x.type, random));
    for (size_t column = 0; column < x.n; ++column) b.set(at, column, random_element(x.type, random));
  }
  const auto random_floats = [&](size_t count, double scale) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random_element(DType::f32, random) * scale);
    return values;
  };
  const double unit = x.type == DType::i8 ? 1. / 128 : 1;
  a_scales_ = random_floats(x.scaled ? x.m : 0, unit);
  b_scales_ = random_floats(x.scaled ? x.n : 0, unit);
  bias_ = random_floats(x.biased ? x.n : 0, 1);
  if (x.packed) {
    packed_ = reorder_direct(x.k, x.n, {b.bytes.data(), x.type},
                             {.transpose_b = x.transpose_b, .ldb = x.gap ? b.stride : 0});
  }
}

MatmulProblem MatmulTrial::problem() {
  const auto stride = [&](const StoredMatrix& matrix) { return given.gap ? matrix.stride : 0; };
  return {.m = given.m,
          .n = given.n,
          .k = given.k,
          .a = {a.bytes.data(), a.type},
          .b = packed_ ? Input() : Input(b.bytes.data(), b.type),
          .packed = packed_ ? &*packed_ : nullptr,
          .c = {c.bytes.data(), c.type},
          .options = {.transpose_a = given.transpose_a,
                      .transpose_b = given.transpose_b && !packed_,
                      .lda = stride(a),
                      .ldb = packed_ ? 0 : stride(b),
                      .ldc = stride(c),
                      .scale = given.scaled ? kScale : 1,
                      .a_scales = given.scaled ? a_scales_.data() : nullptr,
                      .b_scales = given.scaled ? b_scales_.data() : nullptr,
                      .bias = given.biased ? bias_.data() : nullptr,
                      .activation = given.activation,
                      .backend = given.backend}};
}

void MatmulTrial::run() {
  const MatmulProblem x = problem();
  if (x.packed) return matmul_direct(x.m, x.a, *x.packed, x.c, x.options);
  matmul_direct(x.m, x.n, x.k, x.a, x.b, x.c, x.options);
}

std::string MatmulTrial::mistake() const {
  const size_t k = given.k;
  std::vector<double> a_row(k), b_columns(given.n * k);
  for (size_t at = 0; at < b_columns.size(); ++at) b_columns[at] = b.get(at % k, at / k);

  for (size_t row = 0; row < given.m; ++row) {
    for (size_t at = 0; at < k; ++at) a_row[at] = a.get(row, at);
    for (size_t column = 0; column < given.n; ++column) {
      double sum = 0, magnitude = 0;  // a double holds every sum of int8 products exactly
      for (size_t at = 0; at < k; ++at) {
        sum += a_row[at] * b_columns[column * k + at];
        magnitude += std::abs(a_row[at] * b_columns[column * k + at]);
      }
      if (given.type == DType::i8) magnitude = std::abs(sum);
      const double scale = given.scaled ? double{kScale} * a_scales_[row] * b_scales_[column] : 1;
      const double expected =
          reference_activation(sum * scale + (given.biased ? bias_[column] : 0), given.activation);
      const double rounding = given.output == DType::bf16 ? std::abs(expected) / 256 : 0;
      const double tolerance =
          given.output == DType::i32 ? 0 : 1e-6 * (magnitude * std::abs(scale) + 1) + rounding;
      if (std::abs(c.get(row, column) - expected) <= tolerance) continue;
      std::ostringstream text;
      text << "c[" << row << "][" << column << "] is " << c.get(row, column) << ", not " << expected
           << ", for " << given;
      return text.str();
    }
  }
  return c.gaps_are_untouched() ? "" : "something was written between the rows of c";
}

double reference_activation(double x, Activation activation) {
  switch (activation) {
    case Activation::none:
      return x;
    case Activation::relu:
      return x < 0 ? 0 : x;
    case Activation::gelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Activation::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Activation::silu:
      return x / (1 + std::exp(-x));
    case Activation::sigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::tanh:
      return std::tanh(x);
  }
  return NAN;
}

}  // namespace tilekit::test
