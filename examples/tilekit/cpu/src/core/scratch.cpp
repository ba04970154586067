#include "core/scratch.h"

#include <new>

#include "core/sizes.h"

namespace tilekit {
namespace {

// AddressSanitizer sees the ends of a block only if it comes straight from the heap.
#if defined(__SANITIZE_ADDRESS__)
constexpr size_t kArenaBytes = 0;
#else
constexpr size_t kArenaBytes = 8 << 20;  // only the pages that get used take up memory
#endif

void* allocate(size_t bytes) { return ::operator new(bytes, std::align_val_t{kCacheLine}); }
void release(void* data) { ::operator delete(data, std::align_val_t{kCacheLine}); }

// Scopes end in the reverse of the order in which they began, so this is a stack.
struct Arena {
  std::byte* base = nullptr;
  size_t used = 0;

  ~Arena() { release(base); }
};

thread_local Arena arena;

}  // namespace

Scratch::Scratch(size_t bytes) {
  Arena& mine = arena;
  if (bytes == 0 || bytes > kArenaBytes - mine.used) {
    data_ = allocate(bytes);
    return;
  }
  if (!mine.base) mine.base = static_cast<std::byte*>(allocate(kArenaBytes));
  data_ = mine.base + mine.used;
  borrowed_ = round_up(bytes, kCacheLine);
  mine.used += borrowed_;
}

Scratch::~Scratch() {
  if (borrowed_ == 0) {
    release(data_);
  } else {
    arena.used -= borrowed_;
  }
}

}  // namespace tilekit
