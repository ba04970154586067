#pragma once

#include <cstddef>

#include "tilekit/gpu/types.h"

namespace tilekit::gpu {

// Memory for the work that a stream is given while this object lives. Neither end waits for the stream.
class Scratch {
 public:
  Scratch(std::size_t count, Stream stream);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  float* data() const { return static_cast<float*>(memory_); }

 private:
  void* memory_ = nullptr;
  Stream stream_;
};

}  // namespace tilekit::gpu
