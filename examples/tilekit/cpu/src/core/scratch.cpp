#include "core/scratch.h"

#include "core/memory.h"
#include "core/sizes.h"

namespace tilekit {
namespace {

// AddressSanitizer sees the ends of a block only if it comes straight from the heap.
#if defined(__SANITIZE_ADDRESS__)
constexpr size_t kArenaBytes = 0;
#else
constexpr size_t kArenaBytes = 8 << 20;  // only the pages that get used take up memory
#endif

// Scopes end in the reverse of the order in which they began, so this is a stack.
struct Arena {
  std::unique_ptr<void, Free> base;
  size_t used = 0;
};

thread_local Arena arena;

}  // namespace

Scratch::Scratch(size_t bytes) {
  Arena& mine = arena;
  if (bytes == 0 || bytes > kArenaBytes - mine.used) {
    data_ = allocate(bytes).release();
    return;
  }
  if (!mine.base) mine.base = allocate(kArenaBytes);
  data_ = static_cast<std::byte*>(mine.base.get()) + mine.used;
  borrowed_ = round_up(bytes, kCacheLine);
  mine.used += borrowed_;
}

Scratch::~Scratch() {
  if (borrowed_ == 0) {
    Free()(data_);
  } else {
    arena.used -= borrowed_;
  }
}

}  // namespace tilekit
