// The threads that the operators share.
#pragma once

#include <algorithm>
#include <cstddef>

namespace tilekit {

// How many threads an operator may use, the caller included. Unless set_num_threads or the variable
// TILEKIT_NUM_THREADS says otherwise, it is what the affinity mask and the container's CPU quota allow.
int num_threads();

// Holds for the whole process. Throws std::invalid_argument unless `count` is from 1 to 1024.
void set_num_threads(int count);

// How many threads a parallel_for could use from here: 1 inside another.
int available_threads();

namespace detail {
void run_tasks(std::size_t count, void (*run)(const void* context, std::size_t task), const void* context);
}

// Calls body(task) for each task below `count`. Threads take the next task as they become free.
// The pool serves one loop at a time, and a nested or concurrent loop runs on its caller alone.
// After an exception the tasks that have not begun are dropped, and the first one is rethrown here.
template <class Body>
void parallel_for(std::size_t count, const Body& body) {
  if (count == 1) return static_cast<void>(body(std::size_t{0}));
  const auto run = [](const void* context, std::size_t task) { (*static_cast<const Body*>(context))(task); };
  detail::run_tasks(count, run, &body);
}

// Calls body(begin, end) for ranges that cover 0 to `count`, each of at least `grain` items if there are
// that many. A grain should be worth several microseconds.
template <class Body>
void parallel_for(std::size_t count, std::size_t grain, const Body& body) {
  if (count == 0) return;
  constexpr std::size_t kRangesPerThread = 4;  // lets the others make up for a thread that starts late
  const std::size_t most = count / std::max<std::size_t>(grain, 1);
  const std::size_t threads = most < 2 ? 1 : available_threads();
  const std::size_t ranges = threads == 1 ? 1 : std::min(most, threads * kRangesPerThread);
  const auto start = [&](std::size_t range) {
    return count / ranges * range + std::min(range, count % ranges);
  };
  parallel_for(ranges, [&](std::size_t range) { body(start(range), start(range + 1)); });
}

}  // namespace tilekit
