// C = activation(scale * A B + bias), for row-major A (m x k), B (k x n) and C (m x n).
//
//   A and B   C               summed in
//   float     float or bf16   float
//   bf16      float or bf16   float
//   int8      int32           int32, exactly; takes no scales, bias or activation
//   int8      float or bf16   int32, exactly, and then scaled
//
// Any size may be 0. With int8, k is at most 131071, so that no sum overflows. C may not overlap an input.
// Bad arguments throw std::invalid_argument before anything is written.
#pragma once

#include <cstddef>
#include <span>

#include "tilekit/reorder.h"
#include "tilekit/types.h"

namespace tilekit {

enum class Backend { native, onednn };

// oneDNN is there if the library was built with TILEKIT_ONEDNN.
bool has_backend(Backend backend);

struct MatmulOptions {
  bool transpose_a = false;  // A is stored as k rows of m
  bool transpose_b = false;  // B is stored as n rows of k, like the weight of a linear layer
  std::size_t lda = 0;       // elements from one stored row to the next; 0 if there is no gap
  std::size_t ldb = 0;
  std::size_t ldc = 0;
  float scale = 1;
  const float* a_scales = nullptr;  // m more factors, one for each row, as quantize_direct gives them
  const float* b_scales = nullptr;  // n more factors, one for each column
  const float* bias = nullptr;      // n values
  Activation activation = Activation::none;
  Backend backend = Backend::native;
};

void matmul_direct(std::size_t m, std::size_t n, std::size_t k, Input a, Input b, Output c,
                   const MatmulOptions& options = {});

// The weights bring n, k, their layout and their scales. A has their type, or else is converted first:
// rounded for bf16 weights, and quantised row by row for int8 weights.
void matmul_direct(std::size_t m, Input a, const PackedWeights& b, Output c,
                   const MatmulOptions& options = {});

// The arguments of one matmul_direct. With `packed`, leave out b; n and k must be those of the weights.
struct MatmulProblem {
  std::size_t m = 0, n = 0, k = 0;
  Input a = {};
  Input b = {};
  const PackedWeights* packed = nullptr;
  Output c = {};
  MatmulOptions options = {};
};

// Independent products of any sizes and types, such as the experts of a layer or a batch, shared out
// among the threads together. No output may overlap another, or an input of any of them.
void group_matmul_direct(std::span<const MatmulProblem> problems);

}  // namespace tilekit
