#include "core/strides.h"

#include <algorithm>
#include <cstdlib>

namespace tilekit {
namespace {

bool is_empty(Sizes shape) { return std::find(shape.begin(), shape.end(), 0) != shape.end(); }

}  // namespace

Region strided_region(const char* op, const char* name, Input array, Sizes shape, Sizes strides) {
  if (is_empty(shape)) return {.name = name};
  std::ptrdiff_t count = 1, below = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::ptrdiff_t steps = strides[axis] < 0 ? 1 - shape[axis] : shape[axis] - 1;
    std::ptrdiff_t reach;
    require(!__builtin_mul_overflow(steps, strides[axis], &reach) &&
                !__builtin_add_overflow(count, reach, &count),
            op, name, " is too large");
    if (strides[axis] < 0) below += reach;
  }
  Region region = array_region(op, name, array, count);
  region.begin -= below * size_of(array.type);
  region.end -= below * size_of(array.type);
  return region;
}

bool may_overlap_itself(Sizes shape, Sizes strides) {
  if (is_empty(shape)) return false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    std::ptrdiff_t covered = 0;
    for (std::size_t other = 0; other < shape.size(); ++other) {
      if (other == axis || shape[other] == 1 || std::abs(strides[other]) > std::abs(strides[axis])) continue;
      covered += (shape[other] - 1) * std::abs(strides[other]);
    }
    if (std::abs(strides[axis]) <= covered) return true;
  }
  return false;
}

}  // namespace tilekit
