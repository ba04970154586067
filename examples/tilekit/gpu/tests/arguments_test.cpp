#include <stdexcept>
#include <string>

#include "compare.h"

namespace tilekit::gpu {
namespace {

template <class Function>
std::string rejection(Function call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "nothing was thrown";
}

#define EXPECT_REJECTED(call, message) EXPECT_EQ(rejection([&] { call; }), message)

class Arguments : public testing::Test {
 protected:
  Buffer memory{300 * sizeof(float)};
  float *x = memory.data<float>(), *y = x + 100, *z = x + 200;
};

TEST_F(Arguments, Shapes) {
  EXPECT_REJECTED(gemm(Step::naive, {x, 2, 3}, {y, 4, 5}, {z, 2, 4}), "b is 4 x 5, but must be 4 x 3");
  EXPECT_REJECTED(gemm(Step::naive, {x, 2, 3}, {y, 4, 3}, {z, 4, 2}), "c is 4 x 2, but must be 2 x 4");
  EXPECT_REJECTED(transpose({x, 2, 3}, {y, 2, 3}), "out is 2 x 3, but must be 3 x 2");
  EXPECT_REJECTED(softmax({x, 2, 3}, {y, 3, 2}), "out is 3 x 2, but must be 2 x 3");
  EXPECT_REJECTED(softmax({x, -2, 3}, {y, -2, 3}), "x has a negative size");
  EXPECT_REJECTED(sum(x, -1, y), "x has a negative size");
  EXPECT_REJECTED(softmax({x, 2, 3, 2}, {y, 2, 3}), "x has a stride of 2, which is less than a row");
}

TEST_F(Arguments, SizesThatOverflow) {
  EXPECT_REJECTED(add(x, y, z, INT64_MAX), "x is too large for any memory");
  EXPECT_REJECTED(softmax({x, int64_t{1} << 40, 1 << 24}, {y, 1, 1}), "x is too large for any memory");
  EXPECT_REJECTED(softmax({x, 1, kMaxColumns + 1}, {y, 1, 1}), "x has rows more than 1000000000 items apart");

  const Matrix<const int8_t> too_deep{memory.data<int8_t>() + 4, 1, kMaxInt8Depth + 1};
  EXPECT_REJECTED(gemm(Step::tiled, too_deep, too_deep, {memory.data<int32_t>(), 1, 1}),
                  "k is above 131071, so a sum could overflow");
}

TEST_F(Arguments, Pointers) {
  EXPECT_REJECTED(add(x, nullptr, z, 1), "y is null");
  EXPECT_REJECTED(max(x, 0, nullptr), "result is null");
  EXPECT_REJECTED(sum(reinterpret_cast<float*>(memory.data<char>() + 2), 1, y),
                  "x is not aligned to its type");
  EXPECT_REJECTED(memory.upload(nullptr), "the host pointer is null");
}

TEST_F(Arguments, Overlaps) {
  EXPECT_REJECTED(gemm(Step::naive, {x, 2, 2}, {y, 2, 2}, {x, 2, 2}), "c overlaps a");
  EXPECT_REJECTED(gemm(Step::naive, {x, 2, 2}, {y, 2, 2}, {y + 3, 2, 2}), "c overlaps b");
  EXPECT_REJECTED(transpose({x, 2, 2}, {x, 2, 2}), "out overlaps x");
  EXPECT_REJECTED(activate(Activation::relu, x, x + 1, 2), "out overlaps x");
  EXPECT_REJECTED(add(x, y, y - 1, 2), "out overlaps y");
  EXPECT_REJECTED(sum(x, 4, x + 3), "result overlaps x");
  EXPECT_REJECTED(softmax({x, 2, 2, 2}, {x, 2, 2, 3}), "out overlaps x");
  EXPECT_REJECTED(rms_norm({x, 1, 4}, y, {y, 1, 4}), "out overlaps scale");
  EXPECT_REJECTED(layer_norm({x, 1, 4}, y, z, {z, 1, 4}), "out overlaps shift");
}

TEST_F(Arguments, Options) {
  const std::string steps = " for this type: fp32 has steps 1 to 4, fp16 has 5 to 7, and INT8 has 1 to 7";
  const Matrix<const Half> halves{memory.data<Half>(), 1, 1};
  EXPECT_REJECTED(gemm(Step::matrix_cores, {x, 1, 1}, {y, 1, 1}, {z, 1, 1}), "there is no step 5" + steps);
  EXPECT_REJECTED(gemm(Step::register_tiled, halves, halves, {z, 1, 1}), "there is no step 4" + steps);
  EXPECT_REJECTED(gemm(Step{8}, halves, halves, {z, 1, 1}), "there is no step 8" + steps);
  EXPECT_REJECTED(activate(Activation{6}, x, y, 1), "there is no activation 6");
  EXPECT_REJECTED(rms_norm({x, 1, 1}, nullptr, {y, 1, 1}, -1), "epsilon is negative or not finite");
  EXPECT_REJECTED(layer_norm({x, 1, 1}, nullptr, nullptr, {y, 1, 1}, kNan),
                  "epsilon is negative or not finite");
}

TEST(Runtime, AFailedCallThrows) { EXPECT_THROW(Buffer(size_t{1} << 60), std::runtime_error); }

}  // namespace
}  // namespace tilekit::gpu
