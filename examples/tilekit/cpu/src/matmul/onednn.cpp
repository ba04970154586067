#include "matmul/onednn.h"

#include <algorithm>
#include <dnnl.hpp>
#include <stdexcept>
#include <vector>

#include "core/scratch.h"
#include "matmul/matrix.h"

namespace tilekit {
namespace {

using Type = dnnl::memory::data_type;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

dnnl::memory view(const void* data, Type type, size_t rows, size_t columns, size_t stride,
                  bool transpose = false) {
  const auto dim = [](size_t size) { return static_cast<dnnl::memory::dim>(size); };
  if ((transpose ? columns : rows) == 1) stride = transpose ? rows : columns;  // it may have been anything
  const dnnl::memory::dims strides = {transpose ? 1 : dim(stride), transpose ? dim(stride) : 1};
  return {{{dim(rows), dim(columns)}, type, strides}, engine(), const_cast<void*>(data)};
}

dnnl::memory view(const Weights& b, Type type) {
  return view(b.data, type, b.k, b.n, b.stride, b.layout == Layout::transposed);
}

// Returns false if oneDNN has no kernel for these types on this CPU.
bool try_multiply(const dnnl::memory& a, const dnnl::memory& b, const dnnl::memory& c) {
  const dnnl::matmul::primitive_desc plan(engine(), a.get_desc(), b.get_desc(), c.get_desc(), {},
                                          /*allow_empty=*/true);
  if (!plan) return false;
  dnnl::stream stream(engine());
  dnnl::matmul(plan).execute(stream, {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}});
  stream.wait();
  return true;
}

void multiply(const dnnl::memory& a, const dnnl::memory& b, const dnnl::memory& c) {
  if (!try_multiply(a, b, c))
    throw std::runtime_error("matmul_direct: oneDNN has no kernel for this product");
}

void multiply_bf16(const Gemm& gemm, const dnnl::memory& sums) {
  const size_t m = gemm.m, k = gemm.b.k, n = gemm.b.n;
  if (try_multiply(view(gemm.a.data, Type::bf16, m, k, gemm.lda), view(gemm.b, Type::bf16), sums)) return;
  const bool transpose = gemm.b.layout == Layout::transposed;
  const Matrix a = converted({gemm.a, m, k, gemm.lda}, DType::f32);
  const Matrix b = converted(
      {{gemm.b.data, DType::bf16}, transpose ? n : k, transpose ? k : n, gemm.b.stride}, DType::f32);
  multiply(view(a.elements.data, Type::f32, m, k, k),
           view(b.elements.data, Type::f32, k, n, b.stride, transpose), sums);
}

bool has_vnni() {
  const auto has = [](unsigned isa) { return (dnnl_get_effective_cpu_isa() & isa) == isa; };
  return has(dnnl_cpu_isa_avx512_core_vnni) || has(dnnl_cpu_isa_avx2_vnni);
}

// The positive part of A above its negative part, both from 0 to 128.
std::vector<std::uint8_t> split_by_sign(const Gemm& gemm) {
  const size_t m = gemm.m, k = gemm.b.k;
  std::vector<std::uint8_t> parts(2 * m * k);
  for (size_t row = 0; row < m; ++row) {
    for (size_t at = 0; at < k; ++at) {
      const int value = static_cast<const std::int8_t*>(gemm.a.data)[row * gemm.lda + at];
      parts[(value < 0 ? m + row : row) * k + at] = static_cast<std::uint8_t>(std::abs(value));
    }
  }
  return parts;
}

// oneDNN is exact only with help. It may pass its sums through a float, so k is cut into pieces whose sums
// fit in 24 bits. Without VNNI it also saturates the sum of each two products to 16 bits, which cannot
// happen once A is split by sign.
void multiply_int8(const Gemm& gemm, std::int32_t* sums, size_t stride) {
  constexpr size_t kPiece = 512;
  const size_t m = gemm.m, k = gemm.b.k, n = gemm.b.n;
  const bool split = !has_vnni();
  const size_t rows = split ? 2 * m : m;
  const auto parts = split ? split_by_sign(gemm) : std::vector<std::uint8_t>();
  std::vector<std::int32_t> partial(rows * n);
  for (size_t at = 0; at < k; at += kPiece) {
    Weights b = gemm.b;
    b.k = std::min(kPiece, k - at);
    b.data = static_cast<const std::int8_t*>(b.data) + at * (b.layout == Layout::plain ? b.stride : 1);
    const dnnl::memory a = split ? view(&parts[at], Type::u8, rows, b.k, k)
                                 : view(advance(gemm.a, at).data, Type::s8, rows, b.k, gemm.lda);
    multiply(a, view(b, Type::s8), view(partial.data(), Type::s32, rows, n, n));
    for (size_t row = 0; row < m; ++row) {
      for (size_t column = 0; column < n; ++column) {
        const std::int32_t piece = partial[row * n + column] - (split ? partial[(m + row) * n + column] : 0);
        sums[row * stride + column] = piece + (at > 0 ? sums[row * stride + column] : 0);
      }
    }
  }
}

}  // namespace

void multiply_with_onednn(const Gemm& gemm, const GemmKernel& kernel) {
  const size_t m = gemm.m, k = gemm.b.k, n = gemm.b.n;
  const bool sums_fit_in_c = size_of(gemm.c.type) == 4;
  const Scratch scratch(sums_fit_in_c ? 1 : m * n * 4);
  void* sums = sums_fit_in_c ? gemm.c.data : scratch.as<void>();
  const size_t stride = sums_fit_in_c ? gemm.ldc : n;

  if (gemm.a.type == DType::f32) {
    multiply(view(gemm.a.data, Type::f32, m, k, gemm.lda), view(gemm.b, Type::f32),
             view(sums, Type::f32, m, n, stride));
  } else if (gemm.a.type == DType::bf16) {
    multiply_bf16(gemm, view(sums, Type::f32, m, n, stride));
  } else {
    multiply_int8(gemm, static_cast<std::int32_t*>(sums), stride);
  }
  kernel.finish(gemm, {0, m, 0, n}, sums, stride);
}

}  // namespace tilekit
