#pragma once

#include <memory>

#include "matmul/gemm.h"
#include "matmul/matrix.h"
#include "tilekit/matmul.h"

namespace tilekit {

// A checked problem with a result that is not empty, in the form that the kernels take.
class Job {
 public:
  explicit Job(const MatmulProblem& problem);

  Gemm gemm;
  const GemmKernel* kernel;
  Backend backend;

 private:
  void replace_a(Matrix copy);

  std::unique_ptr<Matrix> copy_of_a_;  // if A was transposed, or of another type than the weights
};

}  // namespace tilekit
