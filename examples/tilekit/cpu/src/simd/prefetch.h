// A prefetch never faults, so it may reach beyond its array. A pointer may not, so these take numbers.
#pragma once

#include <cstdint>

#include "core/sizes.h"

namespace tilekit::TILEKIT_ISA {

inline std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

[[gnu::always_inline]] inline void prefetch_to_level1(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 3);
}

[[gnu::always_inline]] inline void prefetch_to_level2(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

// Asks for memory that will be needed later, a little at each step of a loop that is busy multiplying.
struct Lookahead {
  std::uintptr_t address = 0;
  size_t bytes_per_step = 0;

  void step() {
    prefetch_to_level2(address);
    address += bytes_per_step;
  }
};

}  // namespace tilekit::TILEKIT_ISA
