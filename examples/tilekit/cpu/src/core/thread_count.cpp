#include <sched.h>

#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "core/checks.h"
#include "tilekit/threads.h"

namespace tilekit {
namespace {

constexpr int kMostThreads = 1024;

int cpus_in_affinity_mask() {
#ifdef __linux__
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

// A container often sees every CPU of its host, but may use only a few of them at a time.
long cpus_in_quota() {
  std::FILE* file = std::fopen("/sys/fs/cgroup/cpu.max", "r");
  if (!file) return kMostThreads;
  long quota = 0, period = 0;
  const bool limited = std::fscanf(file, "%ld %ld", &quota, &period) == 2 && period > 0;
  std::fclose(file);
  return limited ? (quota + period - 1) / period : kMostThreads;
}

int initial_count() {
  const char* variable = std::getenv("TILEKIT_NUM_THREADS");
  if (!variable || !*variable) {
    return std::clamp<long>(std::min<long>(cpus_in_affinity_mask(), cpus_in_quota()), 1, kMostThreads);
  }
  const std::string_view text = variable;
  int count = 0;
  const char* end = std::from_chars(variable, variable + text.size(), count).ptr;
  require(*end == '\0' && count >= 1 && count <= kMostThreads, "tilekit", "TILEKIT_NUM_THREADS is \"", text,
          "\", not a number from 1 to ", kMostThreads);
  return count;
}

std::atomic<int>& chosen_count() {
  static std::atomic<int> count = initial_count();
  return count;
}

}  // namespace

int num_threads() { return chosen_count().load(std::memory_order_relaxed); }

void set_num_threads(int count) {
  require(count >= 1 && count <= kMostThreads, "set_num_threads", count, " is not from 1 to ", kMostThreads);
  chosen_count().store(count, std::memory_order_relaxed);
}

}  // namespace tilekit
