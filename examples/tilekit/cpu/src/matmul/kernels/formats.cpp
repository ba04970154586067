// The three matmuls as every instruction set can do them. format.h says what the members mean.
#include "matmul/kernels/choose.h"

namespace tilekit::TILEKIT_ISA {
namespace {

struct Float {
  using Element = float;
  using Sums = Floats;
  static constexpr size_t kDepth = 1, kOffset = 0;

  static Words to_words(auto packet) { return Words(packet); }
  static Sums accumulate(Sums sums, Words a, Words b) { return multiply_add(Floats(a), Floats(b), sums); }
};

struct Bf16AsFloat : Float {
  using Element = bf16;

  static Words to_words(auto packet) { return widen(packet) << 16; }
};

// x86 can also multiply bytes as they are (vpmaddubsw), but saturates the sum of each pair to 16 bits.
// Widening first is exact for every value.
struct Int8AsInt16 {
  using Element = std::int8_t;
  using Sums = Words;
  static constexpr size_t kDepth = 2, kOffset = 0;

  static Words to_words(auto packet) { return Words(widen(Vector<std::int8_t, 2 * kLanes>(packet))); }
  static Sums accumulate(Sums sums, Words a, Words b) { return in_register(sums) + dot_pairs(a, b); }
};

}  // namespace

constinit const GemmKernel kFloatGemm = gemm_kernel_for<Float>();
constinit const GemmKernel kBf16Gemm = gemm_kernel_for<Bf16AsFloat>();
constinit const GemmKernel kInt8Gemm = gemm_kernel_for<Int8AsInt16>();

}  // namespace tilekit::TILEKIT_ISA
