// Test data of any element type, and its comparison with values worked out in double.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <cstdint>
#include <vector>

#include "tilekit/types.h"

namespace tilekit::test {

using Doubles = std::vector<double>;

// Exactly as large as its elements, so that AddressSanitizer sees any access beyond them.
class Array {
 public:
  Array(DType type, const Doubles& values) : type_(type), bytes_(values.size() * size_of(type)) {
    for (size_t i = 0; i < values.size(); ++i) set(i, values[i]);
  }

  // Spread evenly from -radius to radius.
  static Array random(DType type, size_t count, double radius = 2) {
    static std::uint64_t state = 1;
    Doubles values(count);
    for (double& value : values) {
      state = state * 6364136223846793005 + 1442695040888963407;
      value = radius * (std::ldexp(state >> 11, -52) - 1);
    }
    return Array(type, values);
  }

  void set(size_t index, double value) {
    if (type_ == DType::f32) reinterpret_cast<float*>(bytes_.data())[index] = static_cast<float>(value);
    if (type_ == DType::bf16) reinterpret_cast<bf16*>(bytes_.data())[index] = bf16(static_cast<float>(value));
    if (type_ == DType::i8) bytes_[index] = static_cast<std::int8_t>(value);
  }

  Doubles values() const {
    Doubles values(bytes_.size() / size_of(type_));
    const std::int8_t* const data = bytes_.data();
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = type_ == DType::f32    ? reinterpret_cast<const float*>(data)[i]
                  : type_ == DType::bf16 ? static_cast<float>(reinterpret_cast<const bf16*>(data)[i])
                                         : data[i];
    }
    return values;
  }

  DType type() const { return type_; }
  operator Input() const { return {bytes_.data(), type_}; }
  operator Output() { return {bytes_.data(), type_}; }

 private:
  DType type_;
  std::vector<std::int8_t> bytes_;
};

// Each value is within `tolerance` of what it should be, relative to that or to `unit`, whichever is larger.
// A bf16 array may also be off by its rounding. NaN and the infinities must match exactly.
inline testing::AssertionResult close(const Array& array, const Doubles& expected, double tolerance = 2e-6,
                                      double unit = 1) {
  const Doubles actual = array.values();
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  const double rounding = array.type() == DType::bf16 ? 0x1p-8 : 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double got = actual[i], wanted = expected[i], size = std::abs(wanted);
    const bool right = std::isfinite(wanted)
                           ? std::abs(got - wanted) <= tolerance * std::max(size, unit) + rounding * size
                           : got == wanted || (std::isnan(got) && std::isnan(wanted));
    if (!right) return testing::AssertionFailure() << "element " << i << " is " << got << ", not " << wanted;
  }
  return testing::AssertionSuccess();
}

// What a property draws. The range does not depend on how far RapidCheck has got.
inline size_t pick(size_t least, size_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

inline bool toss() { return pick(0, 1); }
inline DType pick_floating() { return toss() ? DType::bf16 : DType::f32; }

// Runs a property on RapidCheck's cases, and shrinks the first that fails.
inline void holds(testing::AssertionResult (*property)()) {
  EXPECT_TRUE(rc::check([=] {
    const testing::AssertionResult result = property();
    if (!result) RC_FAIL(result.message());
  }));
}

}  // namespace tilekit::test
