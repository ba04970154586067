// The bf16 matmul with AVX-512 BF16.
#include "matmul/kernels/choose.h"

namespace tilekit::TILEKIT_ISA {
namespace {

struct Bf16Pairs {
  using Element = bf16;
  using Sums = Floats;
  static constexpr size_t kDepth = 2, kOffset = 0;

  static Words to_words(auto packet) { return Words(packet); }
  static Sums accumulate(Sums sums, Words a, Words b) { return add_bf16_products(sums, a, b); }
};

}  // namespace

constinit const GemmKernel kBf16Gemm = gemm_kernel_for<Bf16Pairs>();

}  // namespace tilekit::TILEKIT_ISA
