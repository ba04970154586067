#include "tilekit/matmul.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <cstring>
#include <deque>

#include "matmul_case.h"
#include "support.h"

namespace tilekit::test {
namespace {

constexpr DType kTypes[] = {DType::f32, DType::bf16, DType::i8};

DType sum_type(DType type) { return type == DType::i8 ? DType::i32 : DType::f32; }

size_t below(size_t limit) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, limit)); }

// Sizes of every magnitude up to `limit`, and now and then none at all.
size_t any_size(size_t limit) { return below(30) == 29 ? 0 : 1 + below(1 + (limit >> (5 - below(6)))); }

MatmulCase any_case(Backend backend) {
  MatmulCase x = {.m = any_size(90), .n = any_size(200), .k = any_size(1200), .type = kTypes[below(3)]};
  x.output = below(3) == 2 ? DType::bf16 : below(2) ? DType::f32 : sum_type(x.type);
  x.transpose_a = below(4) == 3;
  x.transpose_b = below(2);
  x.packed = backend == Backend::native && below(3) == 2;
  x.gap = below(2) * below(20);
  if (x.output != DType::i32) {
    x.scaled = below(2);
    x.biased = below(2);
    x.activation = static_cast<Activation>(below(2) * below(7));
  }
  x.backend = backend;
  x.seed = below(1000);
  return x;
}

class Matmul : public testing::TestWithParam<Backend> {
 protected:
  // Tries the shape in every type, and with B in every layout.
  void for_each_form(size_t m, size_t n, size_t k, const std::function<void(MatmulTrial&)>& body) {
    for (const DType type : kTypes) {
      for (int layout = 0; layout < (GetParam() == Backend::native ? 3 : 2); ++layout) {
        MatmulTrial trial({.m = m,
                           .n = n,
                           .k = k,
                           .type = type,
                           .output = sum_type(type),
                           .transpose_b = layout == 1,
                           .packed = layout == 2,
                           .backend = GetParam()});
        body(trial);
      }
    }
  }

  void expect_right(size_t m, size_t n, size_t k) {
    for_each_form(m, n, k, [](MatmulTrial& trial) {
      trial.run();
      EXPECT_EQ(trial.mistake(), "");
    });
  }
};

TEST_P(Matmul, AgreesWithTheReference) {
  EXPECT_TRUE(rc::check([] {
    const Threads threads(1 + below(4));
    for (int repeat = 0; repeat < 4; ++repeat) {
      MatmulTrial trial(any_case(GetParam()));
      trial.run();
      RC_ASSERT(trial.mistake() == "");
    }
  }));
}

TEST_P(Matmul, TakesEveryNumberOfRowsInATile) {
  for (size_t m = 1; m <= 33; ++m) expect_right(m, 35, m <= 17 ? 531 : 37);
}

TEST_P(Matmul, TakesEveryRemainderOfColumnsAndDepth) {
  for (size_t extra = 0; extra <= 65; ++extra) {
    expect_right(3, extra, extra);
    expect_right(17, extra, 65 - extra);
    expect_right(2, 7, 512 + extra);
  }
}

TEST_P(Matmul, CrossesEveryKindOfCacheBlock) {
  const Threads threads(1);
  expect_right(2061, 17, 9);
  expect_right(17, 1061, 40);
  expect_right(18, 40, 4200);
  expect_right(5, 13, 8300);
  expect_right(16, 1061, 29);
  expect_right(1, 8300, 29);
  expect_right(70, 3, 600);
  expect_right(1, 300, 2100);
}

TEST_P(Matmul, MultipliesAMatrixWithAVector) {
  for (int form = 0; form < 48; ++form) {
    const auto has = [&](int bit) { return (form >> bit & 1) == 1; };
    MatmulTrial trial({.m = 37,
                       .k = 531,
                       .type = kTypes[form / 16],
                       .transpose_a = has(0),
                       .transpose_b = has(1),
                       .gap = has(2),
                       .scaled = true,
                       .biased = has(3),
                       .backend = GetParam()});
    trial.run();
    EXPECT_EQ(trial.mistake(), "");
  }
}

TEST_P(Matmul, IsExactForTheLargestInt8Sums) {
  constexpr size_t kDeepest = 131071;
  for (const auto& [m, n] : {std::pair(2, 33), std::pair(17, 2)}) {
    std::vector<std::int8_t> a(m * kDeepest, -128), b(n * kDeepest);
    std::fill_n(a.begin(), kDeepest, 127);
    std::vector<std::int32_t> c(m * n);
    for (const int value : {-128, 127}) {
      std::memset(b.data(), value, b.size());
      for (const bool transpose : {false, true}) {
        matmul_direct(m, n, kDeepest, a.data(), b.data(), c.data(),
                      {.transpose_b = transpose, .backend = GetParam()});
        EXPECT_EQ(c.front(), 127 * value * std::int64_t{kDeepest});
        EXPECT_EQ(c.back(), -128 * value * std::int64_t{kDeepest});
      }
    }
  }
}

TEST_P(Matmul, KeepsANanToItsRowAndAnInfinityToItsColumn) {
  for (const size_t m : {3, 19}) {
    for_each_form(m, 37, 261, [&](MatmulTrial& trial) {
      if (trial.given.type == DType::i8 || trial.given.packed) return;
      trial.a.set(2, 260, NAN);
      trial.b.set(260, 36, INFINITY);
      trial.run();
      for (size_t at = 0; at < m * 37; ++at) {
        const double value = trial.c.get(at / 37, at % 37);
        ASSERT_EQ(std::isnan(value), at / 37 == 2) << trial.given;
        ASSERT_EQ(std::isinf(value), at / 37 != 2 && at % 37 == 36) << trial.given;
      }
    });
  }
}

TEST_P(Matmul, GroupsAgreeWithTheReference) {
  EXPECT_TRUE(rc::check([] {
    const Threads threads(1 + below(4));
    std::deque<MatmulTrial> trials;
    std::vector<MatmulProblem> problems;
    for (size_t count = below(5); count > 0; --count) {
      problems.push_back(trials.emplace_back(any_case(GetParam())).problem());
    }
    group_matmul_direct(problems);
    for (const MatmulTrial& trial : trials) RC_ASSERT(trial.mistake() == "");
  }));
}

std::vector<Backend> backends() {
  if (has_backend(Backend::onednn)) return {Backend::native, Backend::onednn};
  return {Backend::native};
}

INSTANTIATE_TEST_SUITE_P(, Matmul, testing::ValuesIn(backends()), [](const auto& test) {
  return test.param == Backend::native ? "native" : "onednn";
});

TEST(MatmulThreads, DoNotChangeABit) {
  const size_t shapes[][3] = {{1, 700, 600}, {16, 300, 300}, {150, 130, 300}, {700, 5, 600}};
  for (const auto& [m, n, k] : shapes) {
    for (int layout = 0; layout < 3; ++layout) {
      MatmulTrial trial({.m = m, .n = n, .k = k, .transpose_b = layout == 1, .packed = layout == 2});
      const Threads one(1);
      trial.run();
      const auto alone = trial.c.bytes;
      for (const int count : {2, 3, 16}) {
        const Threads several(count);
        std::memset(trial.c.bytes.data(), 0xff, alone.size());
        trial.run();
        EXPECT_TRUE(trial.c.bytes == alone) << trial.given << " on " << count << " threads";
      }
    }
  }
}

TEST(MatmulActivations, AreAccurateOverTheWholeRange) {
  std::vector<float> x = {0, 1e-30f, -1e-30f, 1e-4f, 87.5f, -87.5f, 89, -89, 1e10f, -1e10f, INFINITY, NAN};
  for (int i = -2000; i <= 2000; ++i) x.push_back(i / 128.f);
  std::vector<float> y(x.size());
  const float one = 1;
  for (int index = 0; index < 7; ++index) {
    const auto activation = static_cast<Activation>(index);
    matmul_direct(1, x.size(), 1, &one, x.data(), y.data(), {.activation = activation});
    const bool is_gelu = activation == Activation::gelu || activation == Activation::gelu_tanh;
    for (size_t i = 0; i < x.size(); ++i) {
      const double expected = reference_activation(x[i], activation);
      const bool close = std::abs(y[i] - expected) <= 5e-7 * std::abs(expected) + (is_gelu ? 3e-7 : 1e-35);
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(y[i]) : close || y[i] == expected)
          << "activation " << index << " of " << x[i] << " is " << y[i] << ", not " << expected;
    }
  }
}

}  // namespace
}  // namespace tilekit::test
