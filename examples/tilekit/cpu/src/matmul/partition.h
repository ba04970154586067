// How a product is cut into blocks of C for the threads.
#pragma once

#include "matmul/gemm.h"

namespace tilekit {

// Roughly how long a product takes, in multiplications. With very few rows, reading B sets the pace.
inline double work_of(const Gemm& gemm) {
  return static_cast<double>(gemm.m * gemm.b.n + 4 * gemm.b.n) * static_cast<double>(gemm.b.k + 4);
}

// How many threads so much work can keep busy for longer than it takes to call them.
size_t threads_for(double work);

class Partition {
 public:
  Partition(const Gemm& gemm, const GemmKernel& kernel, size_t threads);

  size_t size() const { return divide_up(m_, rows_) * across_; }
  Block operator[](size_t index) const;

 private:
  size_t m_, n_, rows_, tile_columns_, across_;
};

}  // namespace tilekit
