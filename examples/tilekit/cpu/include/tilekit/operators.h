// The direct calls on tensors, with the shapes and the broadcasting of NumPy and PyTorch.
//
// Any strides give the right result, and so does an `out` that overlaps an input. What a direct call cannot
// take as it lies in memory goes through a temporary copy. Bad arguments throw std::invalid_argument.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "tilekit/matmul.h"
#include "tilekit/pooling.h"
#include "tilekit/tensor.h"

namespace tilekit {

using Operand = std::variant<Tensor, PackedWeights>;

// What follows a product: activation(scale * a_scales * b_scales * product + bias).
struct Epilogue {
  std::optional<Tensor> bias = std::nullopt;  // one for each column
  Activation activation = Activation::none;
  float scale = 1;
  std::optional<Tensor> a_scales = std::nullopt;  // one for each row of a
  std::optional<Tensor> b_scales = std::nullopt;  // one for each column
  // If left out, that of a. For int8 it is int32, or float if anything is to follow the product.
  std::optional<DType> type = std::nullopt;
  Backend backend = Backend::native;
};

// The last two axes are a matrix, the others are broadcast, and a tensor of one axis is a vector.
Tensor matmul(const Tensor& a, const Operand& b, const Epilogue& epilogue = {}, const Destination& out = {});

// x times the transpose of a matrix.
Tensor linear(const Tensor& x, const Tensor& weight, const Epilogue& epilogue = {},
              const Destination& out = {});

// The arguments of one matmul.
struct Product {
  Tensor a;
  Operand b;
  Epilogue epilogue = {};
  Destination out = {};
};

// Many matmuls at once. Here each `out` must have contiguous rows, and overlap no other and no a or b.
std::vector<Tensor> group_matmul(std::span<const Product> products);

// A k x n matrix, ready to be the b of any number of matmuls.
PackedWeights pack(const Tensor& b, std::optional<DType> type = std::nullopt);

struct Quantized {
  Tensor values;  // int8
  Tensor scales;  // float, one for each row
};

Quantized quantize(const Tensor& x, const Destination& values = {}, const Destination& scales = {});

// Between float and bf16.
Tensor convert(const Tensor& x, DType type, const Destination& out = {});

Tensor softmax(const Tensor& x, int axis = -1, const Destination& out = {});

struct Affine {
  std::optional<Tensor> weight = std::nullopt;
  std::optional<Tensor> bias = std::nullopt;
  float epsilon = 1e-5f;
};

// Over the last axes of x, whose sizes are `normalized_shape`.
Tensor layer_norm(const Tensor& x, const Dims& normalized_shape, const Affine& affine = {},
                  const Destination& out = {});
Tensor rms_norm(const Tensor& x, const Dims& normalized_shape, const Affine& affine = {},
                const Destination& out = {});

// x is N x C x anything. Here and in pooling, the result is channels-last if x is.
Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Affine& affine = {},
                  const Destination& out = {});

// Over the last two axes.
Tensor max_pool(const Tensor& x, const PoolWindow& window, const Destination& out = {});
Tensor average_pool(const Tensor& x, const PoolWindow& window, const AverageOptions& options = {},
                    const Destination& out = {});

// See AttentionOptions.
struct Scoring {
  std::optional<Tensor> mask = std::nullopt;  // is broadcast to ... x heads x queries x keys
  bool causal = false;
  std::ptrdiff_t query_offset = 0;
  std::optional<float> scale = std::nullopt;
  bool grouped = false;  // whether k and v may have fewer heads than q, other than 1
};

// Each is ... x heads x rows x size, where all axes but the last two are optional, and are broadcast.
Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const Scoring& scoring = {},
                 const Destination& out = {});

}  // namespace tilekit
