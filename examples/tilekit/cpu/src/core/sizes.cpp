#include "core/sizes.h"

#include <unistd.h>

namespace tilekit {
namespace {

CacheSizes ask_system() {
  CacheSizes sizes = {32 << 10, 512 << 10};  // for a system that does not say
#ifdef _SC_LEVEL1_DCACHE_SIZE
  if (const long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes >= 16 << 10) sizes.level1 = bytes;
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes >= 128 << 10) sizes.level2 = bytes;
#endif
  return sizes;
}

}  // namespace

CacheSizes cache_sizes() {
  static const CacheSizes sizes = ask_system();
  return sizes;
}

}  // namespace tilekit
