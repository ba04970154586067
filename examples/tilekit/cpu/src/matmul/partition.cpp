#include "matmul/partition.h"

#include <algorithm>
#include <limits>

#include "tilekit/threads.h"

namespace tilekit {

size_t threads_for(double work) {
  constexpr double kLeastWork = 1 << 18;  // some five microseconds
  if (work < 2 * kLeastWork) return 1;
  return static_cast<size_t>(std::min<double>(available_threads(), work / kLeastWork));
}

// Of the grids with a block for each thread, this takes the one whose blocks are done soonest.
Partition::Partition(const Gemm& gemm, const GemmKernel& kernel, size_t threads)
    : m_(gemm.m), n_(gemm.b.n), rows_(m_), tile_columns_(kernel.tile_columns), across_(1) {
  // What a block pays for each element that it reads, in multiplications. A costs more, since threads that
  // share its rows also share those of C, and pull lines out of each other's caches.
  constexpr size_t kCostOfA = 64, kCostOfB = 8;
  const size_t panels = divide_up(n_, tile_columns_);
  size_t least = std::numeric_limits<size_t>::max();
  for (size_t down = 1; down <= (m_ <= kFewRows ? 1 : threads); ++down) {
    const size_t across = std::min(threads / down, panels);
    const size_t rows = round_up(divide_up(m_, down), kernel.tile_rows);
    const size_t columns = divide_up(panels, across) * tile_columns_;
    if (const size_t cost = (rows + kCostOfB) * (columns + kCostOfA); cost < least) {
      least = cost;
      rows_ = rows;
      across_ = across;
    }
  }
  // Cutting where the kernel would anyway costs nothing, and lets a free thread take over from a slow one.
  if (m_ > kFewRows && threads > 1) {
    across_ = std::min(panels, across_ * divide_up(divide_up(n_, across_), kernel.cached_columns(gemm.b.k)));
  }
}

// Column by column, so that blocks which run at the same time have different rows.
Block Partition::operator[](size_t index) const {
  const size_t panels = divide_up(n_, tile_columns_);
  const auto edge = [&](size_t part) { return std::min(n_, panels * part / across_ * tile_columns_); };
  const size_t down = divide_up(m_, rows_), row = index % down * rows_, part = index / down;
  return {row, std::min(rows_, m_ - row), edge(part), edge(part + 1) - edge(part)};
}

}  // namespace tilekit
