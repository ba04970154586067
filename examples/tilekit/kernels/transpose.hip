// Transposes a row-major matrix through LDS, so that both its reads and its writes are contiguous.
// Launch 32 x 32 threads for each 32 x 32 tile of the input.
#include "device.h"

constexpr int TILE = 32;

extern "C" __global__ __launch_bounds__(TILE * TILE) void transpose(const float *in, float *out, int rows,
                                                                    int columns) {
  __shared__ float tile[TILE][TILE + 1];  // the extra column spreads each column over all banks
  const int x = thread_x(), y = thread_y();
  const long top = block_y() * TILE, left = block_x() * TILE;

  if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  __syncthreads();
  if (top + x < rows && left + y < columns) out[(left + y) * rows + top + x] = tile[x][y];
}
