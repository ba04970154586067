#include <type_traits>

#include "host/vendor.h"
#include "peers.h"

#ifdef __HIP_PLATFORM_AMD__
#define HIPBLAS_V2  // the default from ROCm 7 on
#include <hipblas/hipblas.h>
#define BLAS(name) hipblas##name
#define BLAS_CONSTANT(name) HIPBLAS_##name
#define REAL(type) HIP_R_##type
#else
#include <cublas_v2.h>
#define BLAS(name) cublas##name
#define BLAS_CONSTANT(name) CUBLAS_##name
#define REAL(type) CUDA_R_##type
#endif

namespace tilekit::gpu {
namespace {

void require(BLAS(Status_t) status) {
  if (status != BLAS_CONSTANT(STATUS_SUCCESS)) {
    throw std::runtime_error("the BLAS library failed with status " + std::to_string(status));
  }
}

BLAS(Handle_t) new_handle() {
  BLAS(Handle_t) handle = nullptr;
  require(BLAS(Create)(&handle));
  return handle;
}

template <class T>
constexpr auto kType = std::is_same_v<T, float>    ? REAL(32F)
                       : std::is_same_v<T, Half>   ? REAL(16F)
                       : std::is_same_v<T, int8_t> ? REAL(8I)
                                                   : REAL(32I);

}  // namespace

// BLAS is column-major, and so is asked for cᵀ = b aᵀ.
template <class T>
void vendor_blas(const Gemm<T>& gemm) {
  static const BLAS(Handle_t) handle = new_handle();
  const auto& [m, n, k, lda, ldb, ldc] = gemm.shape;
  const auto compute = std::is_integral_v<T> ? BLAS_CONSTANT(COMPUTE_32I) : BLAS_CONSTANT(COMPUTE_32F);
  const Sum<T> one = 1, zero = 0;
  require(BLAS(GemmEx)(handle, BLAS_CONSTANT(OP_T), BLAS_CONSTANT(OP_N), n, m, k, &one, gemm.b, kType<T>, ldb,
                       gemm.a, kType<T>, lda, &zero, gemm.c, kType<Sum<T>>, ldc, compute,
                       BLAS_CONSTANT(GEMM_DEFAULT)));
}

template void vendor_blas(const Gemm<float>&);
template void vendor_blas(const Gemm<Half>&);
template void vendor_blas(const Gemm<int8_t>&);

}  // namespace tilekit::gpu
