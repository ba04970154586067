// One spelling for both runtimes: VENDOR(Malloc) is cudaMalloc or hipMalloc.
#pragma once

#include <stdexcept>
#include <string>

#include "tilekit/gpu/types.h"

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define VENDOR(name) hip##name
#define VENDOR_NAME "hip"
#else
#include <cuda_runtime_api.h>
#define VENDOR(name) cuda##name
#define VENDOR_NAME "cuda"
#endif

// CHECKED(Malloc, &memory, bytes) makes the call, and throws an error that names it if it fails.
#define CHECKED(name, ...) ::tilekit::gpu::check(VENDOR(name)(__VA_ARGS__), VENDOR_NAME #name)

namespace tilekit::gpu {

inline void check(VENDOR(Error_t) status, const char* call) {
  if (status != VENDOR(Success)) {
    throw std::runtime_error(std::string(call) + " failed: " + VENDOR(GetErrorString)(status));
  }
}

inline VENDOR(Stream_t) native(Stream stream) { return static_cast<VENDOR(Stream_t)>(stream); }

}  // namespace tilekit::gpu
