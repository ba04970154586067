#include "core/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "core/sizes.h"

namespace tilekit {

// Huge pages spare a stream of weights its TLB misses, and spread a packed block evenly over the cache.
std::unique_ptr<void, Free> allocate(size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  const bool huge = bytes >= 2 * kHugePage;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? kHugePage : kCacheLine, std::max<size_t>(bytes, 1)) != 0)
    throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);  // only advice, so a refusal does no harm
#endif
  return std::unique_ptr<void, Free>(data);
}

}  // namespace tilekit
