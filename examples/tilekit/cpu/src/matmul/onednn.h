#pragma once

#include "matmul/gemm.h"

namespace tilekit {

// oneDNN makes the sums, on its own threads, and `kernel` finishes them. No size is 0, and B is not packed.
void multiply_with_onednn(const Gemm& gemm, const GemmKernel& kernel);

}  // namespace tilekit
