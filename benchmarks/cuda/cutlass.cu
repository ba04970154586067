// CUTLASS GEMMs: without tensor cores, and with those of sm_75 and sm_80. No size is a whole number of tiles.
#include <cutlass/gemm/device/gemm.h>

#include "check.h"

using cutlass::half_t;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;
namespace arch = cutlass::arch;

template <class In, class Out, class Unit, class Arch>
using Gemm = cutlass::gemm::device::Gemm<In, Rows, In, Columns, Out, Rows, Out, Unit, Arch>;

template <class Gemm> void multiply(const char* name, int slices = 1) {
  using In = typename Gemm::ElementA;
  using Out = typename Gemm::ElementC;
  const int m = 200, n = 272, k = 336;
  std::vector<In> a = drawn<In>(m * k, -4, 4), b = drawn<In>(n * k, -4, 4);
  std::vector<Out> c = drawn<Out>(m * n, -4, 4);
  OnDevice<In> device_a(a), device_b(b);
  OnDevice<Out> device_c(c), device_d(m * n);
  typename Gemm::Arguments arguments({m, n, k}, {device_a.data, k}, {device_b.data, k}, {device_c.data, n},
                                     {device_d.data, n}, {Out(2), Out(3)}, slices);
  OnDevice<char> workspace(Gemm::get_workspace_size(arguments) + 1);
  if (Gemm()(arguments, workspace.data) != cutlass::Status::kSuccess) expect(false, name);

  for (int row = 0; row < m; ++row) {
    for (int column = 0; column < n; ++column) {
      int sum = 0;
      for (int i = 0; i < k; ++i) sum += int(a[row * k + i]) * int(b[column * k + i]);
      c[row * n + column] = 2 * sum + 3 * c[row * n + column];
    }
  }
  expect(device_d.read() == c, name);
}

// Its slices of k take turns at the output, under a semaphore in global memory.
using Sliced = cutlass::gemm::device::Gemm<
    half_t, Rows, half_t, Columns, float, Rows, float, arch::OpClassTensorOp, arch::Sm80,
    cutlass::gemm::GemmShape<64, 64, 32>, cutlass::gemm::GemmShape<32, 32, 32>, cutlass::gemm::GemmShape<16, 8, 16>,
    cutlass::epilogue::thread::LinearCombination<float, 4>,
    cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<>, 4, 8, 8, true>;

int main() {
  multiply<Gemm<float, float, arch::OpClassSimt, arch::Sm50>>("f32");
  multiply<Gemm<half_t, float, arch::OpClassTensorOp, arch::Sm75>>("f16, two stages");
  multiply<Gemm<int8_t, int, arch::OpClassTensorOp, arch::Sm80>>("s8, cp.async");
  multiply<Sliced>("f16, cp.async, split k", 3);
}
