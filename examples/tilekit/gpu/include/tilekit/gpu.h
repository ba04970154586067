// tilekit's GPU kernels. Any C++20 compiler can include these headers: they need neither CUDA's nor HIP's.
//
// Every pointer is a device pointer. A call queues its work on `stream` and returns. It throws
// std::invalid_argument for bad arguments, before it queues anything, and std::runtime_error if the runtime
// refuses a call.
#pragma once

#include "tilekit/gpu/elementwise.h"
#include "tilekit/gpu/gemm.h"
#include "tilekit/gpu/reduce.h"
#include "tilekit/gpu/runtime.h"
