#include "matmul/job.h"

#include <utility>

#include "matmul/arguments.h"

namespace tilekit {
namespace {

Weights weights_of(const MatmulProblem& problem) {
  const auto& [m, n, k, a, b, packed, c, options] = problem;
  if (packed) return {packed->data(), k, n, 0, Layout::packed};
  if (options.transpose_b) return {b.data, k, n, stride_or(options.ldb, k), Layout::transposed};
  // A lone column lies in memory as a row does, and the kernel for that wastes no lanes on it.
  if (n == 1 && options.ldb <= 1) return {b.data, k, n, k, Layout::transposed};
  return {b.data, k, n, stride_or(options.ldb, n), Layout::plain};
}

Gemm gemm_of(const MatmulProblem& problem) {
  const auto& [m, n, k, a, b, packed, c, options] = problem;
  return {.m = m,
          .a = a,
          .lda = k == 0 ? 0 : stride_or(options.lda, options.transpose_a ? m : k),
          .b = weights_of(problem),
          .c = c,
          .ldc = stride_or(options.ldc, n),
          .scale = options.scale,
          .a_scales = options.a_scales,
          .b_scales = packed && !packed->scales().empty() ? packed->scales().data() : options.b_scales,
          .bias = options.bias,
          .activation = options.activation};
}

bool is_matrix_times_vector(const Gemm& gemm) {
  return gemm.b.n == 1 && gemm.b.layout == Layout::transposed && gemm.ldc == 1 && !gemm.bias;
}

// The same sums as one row of C, so that the matrix is read as weights are: once, and where it lies.
void turn_into_vector_times_matrix(Gemm& gemm, bool transpose_a) {
  const Weights matrix = {gemm.a.data, gemm.b.k, gemm.m, gemm.lda,
                          transpose_a ? Layout::plain : Layout::transposed};
  gemm.a.data = gemm.b.data;
  gemm.lda = matrix.k;
  gemm.b = matrix;
  gemm.ldc = std::exchange(gemm.m, 1);
  std::swap(gemm.a_scales, gemm.b_scales);
}

}  // namespace

Job::Job(const MatmulProblem& problem) : gemm(gemm_of(problem)), backend(problem.options.backend) {
  const auto& [m, n, k, a, b, packed, c, options] = problem;
  const DType type = packed ? packed->type() : b.type;
  kernel = &gemm_kernel(packed ? packed->isa() : active_isa(), type);
  if (is_matrix_times_vector(gemm)) {
    turn_into_vector_times_matrix(gemm, options.transpose_a);
  } else if (options.transpose_a) {
    replace_a(transposed({a, k, m, gemm.lda}));
  }
  if (a.type != type) replace_a(converted({gemm.a, m, k, gemm.lda}, type));
}

void Job::replace_a(Matrix copy) {
  copy_of_a_ = std::make_unique<Matrix>(std::move(copy));
  gemm.a = copy_of_a_->elements;
  gemm.lda = copy_of_a_->stride;
  if (!copy_of_a_->scales.empty()) gemm.a_scales = copy_of_a_->scales.data();
}

}  // namespace tilekit
