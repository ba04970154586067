// Runs the examples of docs/cpu.md. Their own includes do nothing, since these come first.
#undef NDEBUG
#include <gtest/gtest.h>

#include <cassert>
#include <cmath>

#include "tilekit/attention.h"
#include "tilekit/normalization.h"
#include "tilekit/operators.h"
#include "tilekit/softmax.h"

using namespace tilekit;

TEST(Docs, ExamplesHold) {
  int examples = 0;
#include "cpu_examples.inc"
  EXPECT_GT(examples, 0);
}
