// Checks of arrays that have any number of axes, with any strides.
#pragma once

#include <cstddef>
#include <span>

#include "core/checks.h"

namespace tilekit {

using Sizes = std::span<const std::ptrdiff_t>;

// All memory from the array's lowest element to its highest, after the checks of matrix_region.
Region strided_region(const char* op, const char* name, Input array, Sizes shape, Sizes strides);

// False if each axis steps over all that the finer ones cover, so that no two elements share an address.
bool may_overlap_itself(Sizes shape, Sizes strides);

}  // namespace tilekit
