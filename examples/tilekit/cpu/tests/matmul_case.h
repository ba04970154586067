// One matmul with random operands, and a plain reference in double to judge it by.
#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "tilekit/matmul.h"

namespace tilekit::test {

struct MatmulCase {
  std::size_t m = 1, n = 1, k = 1;
  DType type = DType::f32, output = DType::f32;
  bool transpose_a = false, transpose_b = false, packed = false;
  std::size_t gap = 0;  // elements between the rows of each matrix
  bool scaled = false, biased = false;
  Activation activation = Activation::none;
  Backend backend = Backend::native;
  std::uint32_t seed = 1;
};

std::ostream& operator<<(std::ostream& stream, const MatmulCase& test_case);

// Takes no more memory than its elements need, so that AddressSanitizer sees any access beyond them.
// It starts with every bit set, which for floats is a NaN that would spoil whatever read it.
struct StoredMatrix {
  StoredMatrix(DType element_type, std::size_t rows, std::size_t columns, bool transpose, std::size_t gap);

  double get(std::size_t row, std::size_t column) const;
  void set(std::size_t row, std::size_t column, double value);
  bool gaps_are_untouched() const;

  DType type;
  bool transposed;
  std::size_t width, stride;
  std::vector<unsigned char> bytes;
};

class MatmulTrial {
 public:
  explicit MatmulTrial(const MatmulCase& test_case);

  MatmulProblem problem();
  void run();

  // Describes the first element of C that is wrong, and is empty if none is.
  std::string mistake() const;

  const MatmulCase given;
  StoredMatrix a, b, c;

 private:
  std::vector<float> a_scales_, b_scales_, bias_;
  std::optional<PackedWeights> packed_;
};

double reference_activation(double x, Activation activation);

}  // namespace tilekit::test
