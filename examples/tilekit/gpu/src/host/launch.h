// Checked launches. Kernel files use these in place of <<<>>>, so that no launch goes unchecked.
#pragma once

#include "tilekit/gpu/types.h"

namespace tilekit::gpu {

struct Extent {
  int x;
  int y = 1;
};

struct Launch {
  Extent grid;
  Extent block;
  Stream stream;
};

constexpr int ceil_div(int count, int size) { return (count + size - 1) / size; }

// Enough blocks for `count` items at `each` a block, but at least one and at most `most`.
constexpr int blocks_for(int64_t count, int each, int most) {
  return count >= int64_t{each} * most ? most : count > 0 ? ceil_div(static_cast<int>(count), each) : 1;
}

void launch_kernel(const void* kernel, const Launch& how, void** arguments);

template <class... Parameters>
void launch(void (*kernel)(Parameters...), const Launch& how, Parameters... arguments) {
  void* pointers[] = {&arguments...};
  launch_kernel(reinterpret_cast<const void*>(kernel), how, pointers);
}

}  // namespace tilekit::gpu
