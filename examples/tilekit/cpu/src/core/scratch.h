#pragma once

#include <cstddef>

namespace tilekit {

// Uninitialised working memory for the length of a scope, aligned to a cache line. Each thread reuses a
// few megabytes from call to call, since fresh pages cost more than a small operator does.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <class T>
  [[gnu::always_inline]] T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  void* data_;
  std::size_t borrowed_ = 0;  // bytes taken from the thread's arena; 0 if they came from the heap
};

}  // namespace tilekit
