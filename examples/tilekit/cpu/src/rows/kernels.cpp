#include "rows/kernels.h"

#include <cfloat>

#include "simd/math.h"

namespace tilekit::TILEKIT_ISA {
namespace {

constexpr float kInfinity = __builtin_inff();

// The sum of term(offset, count) over the vectors of a row. Runs of a few dozen additions are made in
// float and added up in double, so the error does not grow with the length of the row.
template <class Term>
[[gnu::always_inline]] inline double sum_over(size_t size, const Term& term) {
  constexpr size_t kChains = 4, kRun = 32 * kChains * kLanes;  // one chain would wait for each addition
  double total = 0;
  for (size_t at = 0; at < size;) {
    const size_t end = size - at < kRun ? size : at + kRun;
    Floats sums[kChains] = {};
    for (; at + kChains * kLanes <= end; at += kChains * kLanes) {
      TILEKIT_UNROLL
      for (size_t chain = 0; chain < kChains; ++chain) sums[chain] += term(at + chain * kLanes, kLanes);
    }
    for (; at < end; at += kLanes) {
      const size_t count = end - at < kLanes ? end - at : kLanes;
      sums[0] += lane_numbers() < static_cast<int>(count) ? term(at, count) : Floats{};
    }
    total += reduce_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
  return total;
}

// A double in two floats. Subtracting one after the other keeps the digits of a row that lies far from 0.
struct Centre {
  float high, low;

  explicit Centre(double value) : high(static_cast<float>(value)), low(static_cast<float>(value - high)) {}

  Floats distance_to(Floats x) const { return (x - high) - low; }
};

// Both norms divide the distances from a centre by their root mean square. Returns false, with nothing
// written, if floats overflow or underflow on the way.
[[gnu::always_inline]] inline bool normalize(size_t size, const float* x, float* y, Centre centre,
                                             const NormParameters parameters) {
  const double squares = sum_over(size, [=](size_t at, size_t count) {
    const Floats distance = centre.distance_to(load(x + at, count));
    return distance * distance;
  });
  const double variance = squares / size + parameters.epsilon;
  if (!(variance >= FLT_MIN && variance < kInfinity)) return false;
  const auto scale = static_cast<float>(1 / __builtin_sqrt(variance));
  for_each_vector(size, [=](size_t at, size_t count) __attribute__((always_inline)) {
    Floats result = centre.distance_to(load(x + at, count)) * scale;
    if (parameters.weight) result *= load(parameters.weight + at, count);
    if (parameters.bias) result += load(parameters.bias + at, count);
    store(y + at, result, count);
  });
  return true;
}

// Slow, but no sum or square of finite floats leaves the range of a double.
[[gnu::cold]] void normalize_in_double(size_t size, const float* x, float* y, double centre,
                                       const NormParameters& parameters) {
  double squares = 0;
  for (size_t at = 0; at < size; ++at) squares += (x[at] - centre) * (x[at] - centre);
  const double scale = 1 / __builtin_sqrt(squares / size + parameters.epsilon);
  for (size_t at = 0; at < size; ++at) {
    const double weight = parameters.weight ? parameters.weight[at] : 1;
    y[at] = (x[at] - centre) * scale * weight + (parameters.bias ? parameters.bias[at] : 0);
  }
}

}  // namespace

// The maximum may miss a NaN, but the sum does not.
void softmax_row(size_t size, const float* x, float* y) {
  Floats largest = broadcast(-kInfinity);
  for_each_vector(size,
                  [&](size_t at, size_t count) { largest = max(load(x + at, count, -kInfinity), largest); });
  const float shift = reduce_max(largest);
  const double total = sum_over(size, [=](size_t at, size_t count) __attribute__((always_inline)) {
    const Floats power = exp(load(x + at, count) - shift);
    store(y + at, power, count);
    return power;
  });
  const auto share = static_cast<float>(1 / total);
  for_each_vector(size, [=](size_t at, size_t count) { store(y + at, load(y + at, count) * share, count); });
}

// Each lane works its way down a column.
void softmax_columns(size_t rows, size_t columns, float* matrix) {
  for_each_vector(columns, [=](size_t first, size_t count) __attribute__((always_inline)) {
    const auto at = [=](size_t row) { return matrix + row * columns + first; };
    Floats largest = broadcast(-kInfinity), total = {}, lost = {};
    for (size_t row = 0; row < rows; ++row) largest = max(load(at(row), count), largest);
    for (size_t row = 0; row < rows; ++row) {
      const Floats power = exp(load(at(row), count) - largest);
      store(at(row), power, count);
      const Floats term = power + lost, next = total + term;  // Kahan's summation
      lost = term - (next - total);
      total = next;
    }
    const Floats share = 1.f / total;
    for (size_t row = 0; row < rows; ++row) store(at(row), load(at(row), count) * share, count);
  });
}

void layer_norm_row(size_t size, const float* x, float* y, const NormParameters& parameters) {
  const float guess = x[0];  // summing the distances from it keeps the terms small
  const double excess = sum_over(size, [=](size_t at, size_t count) { return load(x + at, count) - guess; });
  if (normalize(size, x, y, Centre(guess + excess / size), parameters)) return;
  double sum = 0;
  for (size_t at = 0; at < size; ++at) sum += x[at];
  normalize_in_double(size, x, y, sum / size, parameters);
}

void rms_norm_row(size_t size, const float* x, float* y, const NormParameters& parameters) {
  if (!normalize(size, x, y, Centre(0), parameters)) normalize_in_double(size, x, y, 0, parameters);
}

void rescale_channel(size_t size, const float* x, float* y, float mean, float scale, float bias) {
  for_each_vector(size, [=](size_t at, size_t count) {
    store(y + at, multiply_add(load(x + at, count) - mean, broadcast(scale), broadcast(bias)), count);
  });
}

void rescale_pixel(size_t size, const float* x, float* y, const float* mean, const float* scale,
                   const float* bias) {
  for_each_vector(size, [=](size_t at, size_t count) {
    const Floats centred = load(x + at, count) - load(mean + at, count);
    const Floats shift = bias ? load(bias + at, count) : Floats{};
    store(y + at, multiply_add(centred, load(scale + at, count), shift), count);
  });
}

}  // namespace tilekit::TILEKIT_ISA
