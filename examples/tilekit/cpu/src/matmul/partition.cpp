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
  constexpr size_t kCopyCost = 16;  // of an element of A or B, in multiplications
  const size_t panels = divide_up(n_, tile_columns_);
  size_t least = std::numeric_limits<size_t>::max();
  for (size_t down = 1; down <= (m_ <= kFewRows ? 1 : threads); ++down) {
    const size_t across = std::min(threads / down, panels);
    const size_t rows = round_up(divide_up(m_, down), kernel.tile_rows);
    const size_t columns = divide_up(panels, across) * tile_columns_;
    if (const size_t cost = (rows + kCopyCost) * (columns + kCopyCost); cost < least) {
      least = cost;
      rows_ = rows;
      across_ = across;
    }
  }
  // Several blocks for each thread let a free one take over from a slow one, and cost little while they
  // stay wide.
  if (m_ > kFewRows && threads > 1) {
    constexpr size_t kWideEnough = 128;
    const size_t columns = divide_up(n_, across_);
    const size_t cuts = std::max(divide_up(columns, kernel.cached_columns(gemm.b.k)),
                                 std::min<size_t>(4, columns / kWideEnough));
    across_ = std::min(panels, across_ * cuts);
  }
}

Block Partition::operator[](size_t index) const {
  const size_t panels = divide_up(n_, tile_columns_);
  const auto edge = [&](size_t part) { return std::min(n_, panels * part / across_ * tile_columns_); };
  const size_t row = index / across_ * rows_, part = index % across_;
  return {row, std::min(rows_, m_ - row), edge(part), edge(part + 1) - edge(part)};
}

}  // namespace tilekit
