// Arithmetic on sizes, and the sizes of the caches.
#pragma once

#include <cstddef>

namespace tilekit {

using std::size_t;

inline constexpr size_t kCacheLine = 64;

constexpr size_t divide_up(size_t size, size_t step) { return (size + step - 1) / step; }
constexpr size_t round_up(size_t size, size_t step) { return divide_up(size, step) * step; }

// The data caches of one core, in bytes.
struct CacheSizes {
  size_t level1, level2;
};

CacheSizes cache_sizes();

}  // namespace tilekit
