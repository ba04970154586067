#include "tilekit/matmul.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "matmul/arguments.h"
#include "matmul/job.h"
#include "matmul/onednn.h"
#include "matmul/partition.h"
#include "tilekit/threads.h"

namespace tilekit {
namespace {

void run(const Job& job) {
  const Gemm& gemm = job.gemm;
#if TILEKIT_ONEDNN
  if (job.backend == Backend::onednn && gemm.b.k > 0) return multiply_with_onednn(gemm, *job.kernel);
#endif
  const size_t threads = threads_for(work_of(gemm));
  if (threads == 1) return job.kernel->multiply(gemm, {0, gemm.m, 0, gemm.b.n});
  const Partition blocks(gemm, *job.kernel, threads);
  parallel_for(blocks.size(), [&](size_t index) { job.kernel->multiply(gemm, blocks[index]); });
}

// Each job is cut for its share of the threads, and all the blocks go into one loop.
void run_together(std::span<const Job> jobs) {
  double work = 0;
  for (const Job& job : jobs) work += work_of(job.gemm);
  const size_t threads = threads_for(work);

  struct Task {
    const Job* job;
    Block block;
    double work;
  };
  std::vector<Task> tasks;
  for (const Job& job : jobs) {
    if (threads == 1 || job.backend != Backend::native) {
      run(job);
      continue;
    }
    const double share = work_of(job.gemm) / work * threads;
    // A job that is a large part of one thread's work would leave the others waiting at the end.
    const Partition blocks(job.gemm, *job.kernel,
                           share < 0.25 ? 1 : std::min<size_t>(threads, std::ceil(4 * share)));
    for (size_t i = 0; i < blocks.size(); ++i) tasks.push_back({&job, blocks[i], share / blocks.size()});
  }
  std::sort(tasks.begin(), tasks.end(), [](const Task& x, const Task& y) { return x.work > y.work; });
  parallel_for(tasks.size(),
               [&](size_t i) { tasks[i].job->kernel->multiply(tasks[i].job->gemm, tasks[i].block); });
}

void check_and_run(const MatmulProblem& problem) {
  if (!check_problem("matmul_direct", problem).output.empty()) run(Job(problem));
}

}  // namespace

bool has_backend(Backend backend) {
  return backend == Backend::native || (backend == Backend::onednn && TILEKIT_ONEDNN);
}

void matmul_direct(size_t m, size_t n, size_t k, Input a, Input b, Output c, const MatmulOptions& options) {
  check_and_run({m, n, k, a, b, nullptr, c, options});
}

void matmul_direct(size_t m, Input a, const PackedWeights& b, Output c, const MatmulOptions& options) {
  check_and_run({m, b.n(), b.k(), a, {}, &b, c, options});
}

void group_matmul_direct(std::span<const MatmulProblem> problems) {
  constexpr const char* kOp = "group_matmul_direct";
  std::vector<Footprint> footprints;
  footprints.reserve(problems.size());
  try {
    for (const MatmulProblem& problem : problems) footprints.push_back(check_problem(kOp, problem));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(error.what() + (", in problem " + std::to_string(footprints.size())));
  }
  check_independent(kOp, footprints);

  std::vector<Job> jobs;
  jobs.reserve(problems.size());
  for (size_t i = 0; i < problems.size(); ++i) {
    if (!footprints[i].output.empty()) jobs.emplace_back(problems[i]);
  }
  run_together(jobs);
}

}  // namespace tilekit
