// CUTLASS's default kernels for sm_80: tensor cores for fp16 and INT8, and plain arithmetic for fp32.
#include <cutlass/gemm/device/gemm.h>

#include <stdexcept>
#include <type_traits>

#include "peers.h"

namespace tilekit::gpu {

template <class T>
void cutlass_gemm(const Gemm<T>& gemm) {
  using cutlass::layout::ColumnMajor, cutlass::layout::RowMajor;
  using Item = std::conditional_t<std::is_same_v<T, Half>, cutlass::half_t, T>;
  using Cores = std::conditional_t<std::is_same_v<T, float>, cutlass::arch::OpClassSimt,
                                   cutlass::arch::OpClassTensorOp>;
  using Kernel = cutlass::gemm::device::Gemm<Item, RowMajor, Item, ColumnMajor, Sum<T>, RowMajor, Sum<T>,
                                             Cores, cutlass::arch::Sm80>;

  const auto& [m, n, k, lda, ldb, ldc] = gemm.shape;
  const typename Kernel::Arguments arguments({m, n, k}, {reinterpret_cast<const Item*>(gemm.a), lda},
                                             {reinterpret_cast<const Item*>(gemm.b), ldb}, {gemm.c, ldc},
                                             {gemm.c, ldc});
  auto status = Kernel::can_implement(arguments);
  if (status == cutlass::Status::kSuccess) status = Kernel()(arguments);
  if (status != cutlass::Status::kSuccess) throw std::runtime_error(cutlassGetStatusString(status));
}

template void cutlass_gemm(const Gemm<float>&);
template void cutlass_gemm(const Gemm<Half>&);
template void cutlass_gemm(const Gemm<int8_t>&);

}  // namespace tilekit::gpu
