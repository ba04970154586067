// The thread pool, and the choice of an instruction set.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <latch>
#include <thread>

#include "support.h"
#include "tilekit/isa.h"

namespace tilekit::test {
namespace {

size_t sum_below(size_t count) {
  std::atomic<size_t> sum = 0;
  parallel_for(count, [&](size_t task) { sum += task; });
  return sum;
}

// Returns only if `count` threads are in the loop at once.
void meet(int count) {
  std::latch all_here(count);
  parallel_for(count, [&](size_t) { all_here.arrive_and_wait(); });
}

TEST(ParallelFor, CoversEachItemOnceInRangesOfAtLeastTheGrain) {
  for (const int count : {1, 2, 5}) {
    const Threads threads(count);
    for (size_t items = 0; items < 100; ++items) {
      std::vector<int> visits(items);
      parallel_for(items, 7, [&](size_t begin, size_t end) {
        EXPECT_GE(end - begin, std::min<size_t>(7, items));
        for (size_t item = begin; item < end; ++item) ++visits[item];
      });
      ASSERT_EQ(visits, std::vector<int>(items, 1));
    }
  }
}

TEST(ParallelFor, UsesEveryThreadAlsoAfterTheyHaveSlept) {
  for (const int count : {2, 4, 3}) {
    const Threads threads(count);
    meet(count);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    meet(count);
  }
}

TEST(ParallelFor, NestsAndServesSeveralCallers) {
  const Threads threads(3);
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([] {
      for (int round = 0; round < 100; ++round) {
        parallel_for(4, [](size_t) {
          EXPECT_EQ(available_threads(), 1);
          EXPECT_EQ(sum_below(10), 45u);
        });
        set_num_threads(2 + round / 25);
      }
    });
  }
}

TEST(ParallelFor, RethrowsWhatAnyThreadThrew) {
  const Threads threads(3);
  std::latch all_here(3);
  EXPECT_REFUSED("from a task", parallel_for(3, [&](size_t) {
                   all_here.arrive_and_wait();
                   throw std::invalid_argument("from a task");
                 }));
  EXPECT_EQ(sum_below(100), 4950u);
}

TEST(ParallelFor, HasThreadsAgainAfterAFork) {
  const Threads threads(3);
  meet(3);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet(3);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Settings, BadValuesAreRefused) {
  EXPECT_REFUSED("0 is not from 1 to 1024", set_num_threads(0));
  EXPECT_REFUSED("no instruction set is named \"sse\"", isa_named("sse"));
  if (supported_isas().back() != Isa::avx512_bf16) {
    EXPECT_REFUSED("avx512_bf16 cannot run here", set_isa(Isa::avx512_bf16));
  }
}

#if defined(__linux__) && defined(__x86_64__) && !TILEKIT_SIMDE
TEST(Settings, TheSupportedInstructionSetsAreThoseThatLinuxLists) {
  std::ifstream cpuinfo("/proc/cpuinfo");
  std::string flags;
  while (std::getline(cpuinfo, flags) && !flags.starts_with("flags")) continue;
  const auto has = [&](const std::string& flag) {
    return (flags + " ").find(" " + flag + " ") != flags.npos;
  };
  const bool avx2 = has("avx2") && has("fma");
  const bool avx512 = avx2 && has("avx512f") && has("avx512bw") && has("avx512dq") && has("avx512vl");
  const bool vnni = avx512 && has("avx512_vnni");
  EXPECT_EQ(supported_isas().size(), 1u + avx2 + avx512 + vnni + (vnni && has("avx512_bf16")));
}
#endif

}  // namespace
}  // namespace tilekit::test
