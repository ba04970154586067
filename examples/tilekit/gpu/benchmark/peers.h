// The libraries that the ladder is measured against. Each computes the same c = a bᵀ, on the default stream.
#pragma once

#include "gemm/steps.h"

namespace tilekit::gpu {

template <class T>
void vendor_blas(const Gemm<T>& gemm);

template <class T>
void cutlass_gemm(const Gemm<T>& gemm);

}  // namespace tilekit::gpu
