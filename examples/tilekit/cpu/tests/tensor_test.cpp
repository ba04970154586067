// The Python tests compare every operator on tensors with NumPy. These add what the sanitizers should see.
#include "arrays.h"
#include "support.h"
#include "tilekit/operators.h"

namespace tilekit::test {
namespace {

// A random tensor, whose axes may be stored in any order, backwards or with gaps.
struct Strided {
  Dims shape, strides = shape;
  std::ptrdiff_t first = 0;
  Array memory = Array::random(DType::f32, lay_out());

  size_t lay_out() {
    std::ptrdiff_t covered = 1;
    const int rank = shape.size(), turn = pick(0, 2) ? 0 : pick(0, rank);
    for (int i = rank - 1; i >= 0; --i) {
      const int axis = (i + turn) % rank, oddity = pick(0, 7);
      strides[axis] = oddity == 7 ? -covered : oddity == 6 ? 2 * covered : covered;
      if (shape[axis] == 0) continue;
      if (oddity == 7) first += (shape[axis] - 1) * covered;
      covered += (shape[axis] - 1) * std::abs(strides[axis]);
    }
    return covered;
  }

  Tensor tensor() { return Tensor(static_cast<float*>(Output(memory).data) + first, shape, strides); }
};

Doubles elements(const Tensor& tensor) {
  Doubles values(tensor.size());
  for (size_t index = 0; index < values.size(); ++index) {
    std::ptrdiff_t offset = 0, rest = index;
    for (int axis = tensor.rank() - 1; axis >= 0; rest /= tensor.shape()[axis--]) {
      offset += rest % tensor.shape()[axis] * tensor.strides()[axis];
    }
    values[index] = tensor.data<const float>()[offset];
  }
  return values;
}

Tensor plain_copy(const Tensor& tensor) {
  const Tensor copy = Tensor::empty(DType::f32, tensor.shape());
  std::ranges::copy(elements(tensor), copy.data<float>());
  return copy;
}

// Each gives a result of the shape of its two inputs.
using Operator = Tensor (*)(const Tensor&, const Tensor&, const Destination&);
constexpr Operator kOperators[] = {
    [](const Tensor& x, const Tensor& y, const Destination& out) { return matmul(x, y, {}, out); },
    [](const Tensor& x, const Tensor& y, const Destination& out) {
      return attention(x, y, x, {.mask = y}, out);
    },
    [](const Tensor& x, const Tensor& y, const Destination& out) { return rms_norm(x, y.shape(), {y}, out); },
    [](const Tensor& x, const Tensor&, const Destination& out) {
      return layer_norm(x, {x.shape()[-1]}, {}, out);
    },
    [](const Tensor& x, const Tensor&, const Destination& out) { return softmax(x, 1, out); },
    [](const Tensor& x, const Tensor&, const Destination& out) { return convert(x, DType::f32, out); },
    [](const Tensor& x, const Tensor&, const Destination& out) {
      return max_pool(x, {{3, 3}, {1, 1}, {1, 1}}, out);
    },
};

TEST(Operators, DoNotDependOnStridesOrOverlap) {
  holds([] {
    const std::ptrdiff_t side = pick(1, 5);
    const Dims shape = {std::ptrdiff_t(pick(0, 2)), std::ptrdiff_t(pick(1, 3)), side, side};
    for (const Operator apply : kOperators) {
      Strided x{shape}, y{shape}, apart{shape};
      const Doubles expected = elements(apply(plain_copy(x.tensor()), plain_copy(y.tensor()), {}));
      const Tensor outs[] = {apart.tensor(), x.tensor(), y.tensor(), x.tensor().transposed()};
      const Tensor& out = outs[pick(0, 3)];
      apply(x.tensor(), y.tensor(), out);
      if (auto same = close(Array(DType::f32, elements(out)), expected, 1e-5); !same) return same;
    }
    return testing::AssertionSuccess();
  });
}

TEST(Tensor, HasViewsThatShareItsMemory) {
  float values[] = {0, 1, 2, 3, 4, 5};
  const Tensor matrix(values, {2, 3});
  EXPECT_EQ(elements(matrix.transposed()), (Doubles{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(elements(matrix.sliced(-1, 1, 2).broadcast_to({2, 2})), (Doubles{1, 1, 4, 4}));
  EXPECT_EQ(matrix.with_new_axis(1).shape().str(), "(2, 1, 3)");
  EXPECT_EQ(matrix.contiguous().data<float>(), values);
  const Tensor outlives_its_source = matrix.transposed().contiguous().sliced(0, 2, 3);
  EXPECT_EQ(elements(outlives_its_source), (Doubles{2, 5}));
}

TEST(Tensor, RefusesBadArguments) {
  float values[6] = {};
  const Tensor matrix(values, {2, 3}), constant(std::as_const(values), {2, 3});
  EXPECT_REFUSED("negative size", Tensor(values, {2, -3}));
  EXPECT_REFUSED("too large", Tensor::empty(DType::f32, {1L << 40, 0, 1L << 40}));
  EXPECT_REFUSED("with no gaps", Tensor::empty(DType::f32, {2, 3}, {4, 1}));
  EXPECT_REFUSED("at most 8 axes", Tensor(values, {1, 1, 1, 1, 1, 1, 1, 1, 1}));
  EXPECT_REFUSED("holds float32", matrix.data<bf16>());
  EXPECT_REFUSED("read-only", constant.data<float>());
  EXPECT_REFUSED("no part of 0 to 2", matrix.sliced(0, 1, 3));
  EXPECT_REFUSED("cannot become (3, 3)", matrix.broadcast_to({3, 3}));
  EXPECT_REFUSED("out is read-only", softmax(matrix, -1, constant));
  EXPECT_REFUSED("elements overlap", softmax(matrix, -1, Tensor(values, {2, 3}, {1, 1})));
}

}  // namespace
}  // namespace tilekit::test
