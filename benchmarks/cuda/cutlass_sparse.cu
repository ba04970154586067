// CUTLASS's sparse GEMMs, against its own host reference. They check the layout of mma.sp's metadata.
#include <cutlass/gemm/device/gemm_sparse.h>
#include <cutlass/util/host_reorder.h>
#include <cutlass/util/host_tensor.h>
#include <cutlass/util/host_uncompress.h>
#include <cutlass/util/reference/host/tensor_fill.h>

#include "check.h"

using cutlass::HostTensor;
using cutlass::gemm::GemmShape;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;
namespace host = cutlass::reference::host;

template <class In, class Out> void multiply(const char* name) {
  constexpr int step = 512 / cutlass::sizeof_bits<In>::value, m = 64, n = 64, k = 8 * step;
  using Gemm = cutlass::gemm::device::SparseGemm<
      In, Rows, In, Columns, Out, Rows, Out, cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80,
      GemmShape<64, 64, 2 * step>, GemmShape<32, 32, 2 * step>, GemmShape<16, 8, step>>;
  const cutlass::MatrixCoord indices(m, k / 2 / Gemm::kElementsPerElementE);
  HostTensor<In, Rows> stored({m, k / 2}), a({m, k});
  HostTensor<In, Columns> b({k, n});
  HostTensor<Out, Rows> d({m, n});
  HostTensor<typename Gemm::ElementE, Rows> metadata(indices);
  HostTensor<typename Gemm::ElementE, typename Gemm::LayoutE> reordered(indices);
  host::TensorFillRandomUniform(stored.host_view(), 1, 4, -4, 0);
  host::TensorFillRandomUniform(b.host_view(), 2, 4, -4, 0);
  host::TensorFillRandomSparseMeta(metadata.host_view(), 3, Gemm::kMetaSizeInBits);
  cutlass::reorder_meta(reordered.host_ref(), metadata.host_ref(), {m, n, indices.column()});
  cutlass::uncompress(a.host_ref(), stored.host_ref(), metadata.host_ref(), m, k);
  stored.sync_device(), b.sync_device(), reordered.sync_device();

  typename Gemm::Arguments arguments({m, n, k}, stored.device_ref(), b.device_ref(), d.device_ref(), d.device_ref(),
                                     reordered.device_ref());
  bool right = Gemm()(arguments) == cutlass::Status::kSuccess;
  d.sync_host();
  for (int row = 0; row < m; ++row) {
    for (int column = 0; column < n; ++column) {
      int sum = 0;
      for (int i = 0; i < k; ++i) sum += int(In(a.at({row, i}))) * int(In(b.at({i, column})));
      right &= d.at({row, column}) == sum;
    }
  }
  expect(right, name);
}

int main() {
  multiply<cutlass::half_t, float>("f16");
  multiply<cutlass::tfloat32_t, float>("tf32");
  multiply<int8_t, int>("s8");
  multiply<cutlass::int4b_t, int>("s4");
}
