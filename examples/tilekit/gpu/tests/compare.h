#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <limits>

#include "operand.h"

namespace tilekit::gpu {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Taller than any one launch.
constexpr int kTall = (1 << 19) + 17;

struct Expected {
  double value;
  double tolerance = 0;

  bool admits(double actual) const {
    if (std::isnan(value)) return std::isnan(actual);
    return std::isinf(value) ? actual == value : std::abs(actual - value) <= tolerance;
  }
};

// Downloads a result, and compares each item with `expect(i, j)`.
template <class T, class Function>
testing::AssertionResult matches(Operand<T>& result, Function expect) {
  result.download();
  const Matrix<T> shape = result.out();
  for (int i = 0; i < shape.rows; ++i) {
    const T* row = result[i];
    for (int j = 0; j < shape.columns; ++j) {
      const Expected expected = expect(i, j);
      if (!expected.admits(row[j])) {
        return testing::AssertionFailure() << "item (" << i << ", " << j << ") of " << shape.rows << " x "
                                           << shape.columns << " is " << row[j] << ", not " << expected.value;
      }
    }
  }
  return testing::AssertionSuccess();
}

// Draws for RapidCheck's properties. It would keep the first ones small, and here there are only a few.
inline int any_up_to(int most) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, most + 1)); }
inline Layout any_layout() { return {any_up_to(2), any_up_to(8)}; }

}  // namespace tilekit::gpu
