#pragma once

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

#include "tilekit/threads.h"

namespace tilekit::test {

// Sets the number of threads for the length of a scope.
class Threads {
 public:
  explicit Threads(int count) { set_num_threads(count); }
  ~Threads() { set_num_threads(before_); }

 private:
  int before_ = num_threads();
};

inline testing::AssertionResult contains(const std::string& message, const char* words) {
  if (message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the error is \"" << message << "\", without \"" << words << '"';
}

}  // namespace tilekit::test

// Expects std::invalid_argument, with `words` in its message.
#define EXPECT_REFUSED(words, ...)                             \
  try {                                                        \
    __VA_ARGS__;                                               \
    ADD_FAILURE() << "accepted, though: " << (words);          \
  } catch (const std::invalid_argument& error) {               \
    EXPECT_TRUE(tilekit::test::contains(error.what(), words)); \
  }
