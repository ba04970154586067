// The checks of a matmul's arguments.
#pragma once

#include <array>
#include <span>

#include "core/checks.h"
#include "tilekit/matmul.h"

namespace tilekit {

// The memory that one product touches.
struct Footprint {
  Region output;
  std::array<Region, 5> inputs;
};

Footprint check_problem(const char* op, const MatmulProblem& problem);

// Checks that no product of a group writes what another reads or writes.
void check_independent(const char* op, std::span<const Footprint> footprints);

constexpr std::size_t stride_or(std::size_t given, std::size_t row_length) {
  return given ? given : row_length;
}

}  // namespace tilekit
