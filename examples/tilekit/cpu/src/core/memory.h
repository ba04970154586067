#pragma once

#include <cstdlib>
#include <memory>

namespace tilekit {

struct Free {
  void operator()(void* data) const { std::free(data); }
};

// Uninitialised, never null, and aligned to a cache line. Throws std::bad_alloc.
std::unique_ptr<void, Free> allocate(std::size_t bytes);

}  // namespace tilekit
