// The int8 matmul with AVX-512 VNNI.
#include "matmul/kernels/choose.h"

namespace tilekit::TILEKIT_ISA {
namespace {

// The instruction takes one operand as unsigned, so B has 128 added. It sums in 32 bits, which may wrap
// around on the way, and are exact again once the offset is taken out.
struct Int8Quads {
  using Element = std::int8_t;
  using Sums = Words;
  static constexpr size_t kDepth = 4, kOffset = 128;

  static Words to_words(auto packet) { return Words(packet); }
  static Sums accumulate(Sums sums, Words a, Words b) { return add_byte_products(sums, b, a); }
};

}  // namespace

constinit const GemmKernel kInt8Gemm = gemm_kernel_for<Int8Quads>();

}  // namespace tilekit::TILEKIT_ISA
