#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "core/sizes.h"
#include "tilekit/threads.h"

namespace tilekit {
namespace {

thread_local bool inside_loop = false;

// Waking a thread takes tens of microseconds, so one that expects work soon spins. After a short while it
// offers its CPU to others between attempts, and after a millisecond it gives up.
bool spin_until(const auto& condition) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    for (int attempt = 0; attempt < 32; ++attempt) {
      if (condition()) return true;
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 1ms) return false;
    if (waited > 30us) std::this_thread::yield();
  }
}

// One parallel_for. It lives on its caller's stack.
struct Loop {
  size_t count;
  void (*run)(const void*, size_t);
  const void* context;
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;

  void work() noexcept {
    const bool was_inside = std::exchange(inside_loop, true);
    try {
      for (size_t task = next++; task < count; task = next++) run(context, task);
    } catch (...) {
      next = count;
      if (!failed.exchange(true)) error = std::current_exception();
    }
    inside_loop = was_inside;
  }
};

// The caller works too, and waits only for workers that have joined in. One that is slow to wake finds
// the loop gone, and has cost nothing.
class Pool {
 public:
  explicit Pool(int threads) : threads_(threads) {
    workers_.reserve(threads - 1);
    try {
      for (int worker = 1; worker < threads; ++worker) workers_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      // The system has no more threads to give. Those that started are enough to finish any loop.
    }
  }

  ~Pool() {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
  }

  int threads() const { return threads_; }

  void run(Loop& loop) {
    loop_ = &loop;
    announce();
    loop.work();
    loop_ = nullptr;
    wait_until(finished_, [this] { return visitors_ == 0; });
  }

 private:
  // Sleepers are counted, so that the usual signal, to threads that still spin, takes no lock.
  struct Signal {
    std::condition_variable changed;
    std::atomic<int> sleepers = 0;
  };

  void wait_until(Signal& signal, const auto& condition) {
    if (spin_until(condition)) return;
    std::unique_lock lock(mutex_);
    ++signal.sleepers;
    signal.changed.wait(lock, condition);
    --signal.sleepers;
  }

  void wake(Signal& signal) {
    if (signal.sleepers == 0) return;
    std::unique_lock(mutex_).unlock();  // whoever was counted is now waiting
    signal.changed.notify_all();
  }

  void announce() {
    ++announcements_;
    wake(announced_);
  }

  void serve() {
    for (size_t seen = 0; !stopping_;) {
      wait_until(announced_, [&] { return announcements_ != seen; });
      seen = announcements_;
      ++visitors_;  // before looking, so that the caller cannot leave with the loop in use
      if (Loop* loop = loop_) loop->work();
      if (--visitors_ == 0) wake(finished_);
    }
  }

  alignas(kCacheLine) std::atomic<size_t> announcements_ = 0;
  std::atomic<Loop*> loop_ = nullptr;
  std::atomic<bool> stopping_ = false;
  alignas(kCacheLine) std::atomic<int> visitors_ = 0;
  alignas(kCacheLine) std::mutex mutex_;
  Signal announced_, finished_;
  int threads_;
  std::vector<std::thread> workers_;
};

// Never destroyed at exit, when another thread may still be in an operator.
Pool* pool = nullptr;
std::atomic<bool> pool_taken = false;

// The child of a fork has none of the workers, so it abandons the pool and starts its own.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  pool = nullptr;
  pool_taken = false;
});

bool run_on_pool(Loop& loop, int threads) {
  if (pool_taken.exchange(true, std::memory_order_acquire)) return false;
  struct Release {
    ~Release() { pool_taken.store(false, std::memory_order_release); }
  } release;
  if (pool && pool->threads() != threads) delete std::exchange(pool, nullptr);
  if (!pool) pool = new Pool(threads);
  pool->run(loop);
  return true;
}

}  // namespace

int available_threads() { return inside_loop ? 1 : num_threads(); }

void detail::run_tasks(size_t count, void (*run)(const void*, size_t), const void* context) {
  if (count == 0) return;
  Loop loop{count, run, context};
  const int threads = available_threads();
  if (threads == 1 || !run_on_pool(loop, threads)) loop.work();
  if (loop.error) std::rethrow_exception(loop.error);
}

}  // namespace tilekit
