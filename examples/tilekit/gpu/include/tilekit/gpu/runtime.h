// Device memory and streams, for programs that have no other use for CUDA or HIP.
#pragma once

#include <cstddef>
#include <memory>

#include "tilekit/gpu/types.h"

namespace tilekit::gpu {

// "cuda" or "hip".
const char* backend();

// Waits for the stream's work, and throws if any of it failed.
void synchronize(Stream stream = nullptr);

// Memory of the current device, which starts undefined.
class Buffer {
 public:
  explicit Buffer(std::size_t bytes);

  template <class T = void>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }
  std::size_t bytes() const { return memory_ ? bytes_ : 0; }

  // Each copies the whole buffer after the stream's earlier work, and returns when the copy has ended.
  void upload(const void* host, Stream stream = nullptr);
  void download(void* host, Stream stream = nullptr) const;

 private:
  struct Free {
    void operator()(void* memory) const noexcept;
  };
  std::unique_ptr<void, Free> memory_;
  std::size_t bytes_;
};

// A new stream, which does not wait for the default one.
class OwnedStream {
 public:
  OwnedStream();
  operator Stream() const { return stream_.get(); }

 private:
  struct Destroy {
    void operator()(Stream stream) const noexcept;
  };
  std::unique_ptr<void, Destroy> stream_;
};

}  // namespace tilekit::gpu
