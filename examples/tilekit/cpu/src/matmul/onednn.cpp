#include "matmul/onednn.h"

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

// Without VNNI, oneDNN saturates the sum of each two products to 16 bits. That cannot happen while A is from
// 0 to 128, so its positive and its negative part are multiplied apart.
void multiply_int8_in_two_parts(const Gemm& gemm, std::int32_t* sums, size_t stride) {
  const size_t m = gemm.m, k = gemm.b.k, n = gemm.b.n;
  std::vector<std::uint8_t> parts(2 * m * k);
  for (size_t row = 0; row < m; ++row) {
    for (size_t at = 0; at < k; ++at) {
      const int value = static_cast<const std::int8_t*>(gemm.a.data)[row * gemm.lda + at];
      parts[(value < 0 ? m + row : row) * k + at] = static_cast<std::uint8_t>(std::abs(value));
    }
  }
  std::vector<std::int32_t> both(2 * m * n);
  multiply(view(parts.data(), Type::u8, 2 * m, k, k), view(gemm.b, Type::s8),
           view(both.data(), Type::s32, 2 * m, n, n));
  for (size_t row = 0; row < m; ++row) {
    for (size_t at = 0; at < n; ++at) sums[row * stride + at] = both[row * n + at] - both[(m + row) * n + at];
  }
}

bool has_vnni() {
  const auto has = [](unsigned isa) { return (dnnl_get_effective_cpu_isa() & isa) == isa; };
  return has(dnnl_cpu_isa_avx512_core_vnni) || has(dnnl_cpu_isa_avx2_vnni);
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
  } else if (has_vnni()) {
    multiply(view(gemm.a.data, Type::s8, m, k, gemm.lda), view(gemm.b, Type::s8),
             view(sums, Type::s32, m, n, stride));
  } else {
    multiply_int8_in_two_parts(gemm, static_cast<std::int32_t*>(sums), stride);
  }
  kernel.finish(gemm, {0, m, 0, n}, sums, stride);
}

}  // namespace tilekit
