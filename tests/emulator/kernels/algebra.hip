// Linear algebra, stencils and the layers of neural networks.
#include "device.h"

KERNEL saxpy(const float *x, float *y, float a, int n) {
  for (int i = global_x(); i < n; i += grid_items_x()) y[i] += a * x[i];
}

KERNEL add_float4(const float4 *a, const float4 *b, float4 *sum) { sum[global_x()] = a[global_x()] + b[global_x()]; }

template <class T> INLINE void tiled_product(const T *a, const T *b, T *c, int m, int n, int k) {
  __shared__ T a_tile[16][16], b_tile[16][16];
  const int x = thread_x(), y = thread_y(), row = global_y(), column = global_x();
  T sum = 0;
  for (int start = 0; start < k; start += 16) {
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    b_tile[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < 16; i++) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

KERNEL gemm_tiled(const float *a, const float *b, float *c, int m, int n, int k) { tiled_product(a, b, c, m, n, k); }
KERNEL gemm_double(const double *a, const double *b, double *c, int m, int n, int k) { tiled_product(a, b, c, m, n, k); }

// 32 x 32 of C for each 8 x 8 workgroup, with the next slice of K loaded while this one is used.
KERNEL gemm_double_buffered(const float *a, const float *b, float *c, int n, int k) {
  __shared__ float a_tile[2][8][32], b_tile[2][8][32];
  const int x = thread_x(), y = thread_y(), top = block_y() * 32, left = block_x() * 32;
  auto fetch = [&](int slice) {
    for (int i = 0; i < 4; i++) {
      a_tile[slice & 1][x][y * 4 + i] = a[(top + y * 4 + i) * k + slice * 8 + x];
      b_tile[slice & 1][y][x * 4 + i] = b[(slice * 8 + y) * n + left + x * 4 + i];
    }
  };
  float sum[4][4] = {};
  fetch(0);
  for (int slice = 0; slice < k / 8; slice++) {
    __syncthreads();
    if (slice + 1 < k / 8) fetch(slice + 1);
    for (int step = 0; step < 8; step++)
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) sum[i][j] += a_tile[slice & 1][step][y * 4 + i] * b_tile[slice & 1][step][x * 4 + j];
  }
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c[(top + y * 4 + i) * n + left + x * 4 + j] = sum[i][j];
}

// C = A B^T. Four waves share 32 rows of A and of B, and each computes a 16 x 16 tile.
KERNEL gemm_mfma(const half *a, const half *b, float *c, int n, int k) {
  __shared__ half4 a_tile[32][4], b_tile[32][4];
  const int thread = thread_x(), top = block_y() * 32, left = block_x() * 32;
  const int down = thread / 128 * 16, across = thread / 64 % 2 * 16;
  float4 sum = 0;
  for (int start = 0; start < k; start += 16) {
    const int row = thread % 128 / 4, part = thread % 4;
    if (thread < 128) a_tile[row][part] = *(const half4 *)&a[(top + row) * k + start + part * 4];
    else b_tile[row][part] = *(const half4 *)&b[(left + row) * k + start + part * 4];
    __syncthreads();
    sum = __builtin_amdgcn_mfma_f32_16x16x16f16(a_tile[down + lane() % 16][lane() / 16],
                                                b_tile[across + lane() % 16][lane() / 16], sum, 0, 0, 0);
    __syncthreads();
  }
  for (int i = 0; i < 4; i++) c[(top + down + lane() / 16 * 4 + i) * n + left + across + lane() % 16] = sum[i];
}

KERNEL gemv_int8(const int *matrix, const int *vector, int *out, int words) {
  int sum = 0;
  for (int i = 0; i < words; i++) sum = __builtin_amdgcn_sdot4(matrix[global_x() * words + i], vector[i], sum, false);
  out[global_x()] = sum;
}

KERNEL sparse_product(const int *starts, const u16 *columns, const double *values, const double *x, double *y, int rows) {
  const int row = global_x();
  if (row >= rows) return;
  double sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; i++) sum += values[i] * x[columns[i]];
  y[row] = sum;
}

KERNEL transpose(const i16 *in, i16 *out, int rows, int columns) {
  __shared__ i16 tile[16][17];
  const int x = thread_x(), y = thread_y(), top = block_y() * 16, left = block_x() * 16;
  if (top + y < rows && left + x < columns) tile[y][x] = in[(top + y) * columns + left + x];
  __syncthreads();
  if (top + x < rows && left + y < columns) out[(left + y) * rows + top + x] = tile[x][y];
}

// 256 points, in one workgroup of 128.
KERNEL fft(const float2 *in, const float2 *twiddles, float2 *out) {
  __shared__ float2 data[256];
  const int thread = thread_x();
  for (int i = thread; i < 256; i += 128) data[__builtin_bitreverse32(i) >> 24] = in[i];
  for (int span = 1; span < 256; span *= 2) {
    __syncthreads();
    const int first = thread / span * 2 * span + thread % span;
    const float2 w = twiddles[thread % span * (128 / span)], even = data[first], odd = data[first + span];
    const float2 turned = {odd.x * w.x - odd.y * w.y, odd.x * w.y + odd.y * w.x};
    data[first] = even + turned;
    data[first + span] = even - turned;
  }
  __syncthreads();
  for (int i = thread; i < 256; i += 128) out[i] = data[i];
}

__constant__ float TAPS[7] = {0.03125f, 0.125f, 0.1875f, 0.3125f, 0.1875f, 0.125f, 0.03125f};

KERNEL convolve(const float *in, float *out, int n) {
  __shared__ float window[128 + 6];
  for (int i = thread_x(); i < 128 + 6; i += 128) {
    const int from = block_x() * 128 + i - 3;
    window[i] = from >= 0 && from < n ? in[from] : 0;
  }
  __syncthreads();
  float sum = 0;
  for (int tap = 0; tap < 7; tap++) sum += TAPS[tap] * window[thread_x() + tap];
  if (global_x() < n) out[global_x()] = sum;
}

KERNEL laplacian_3d(const double *in, double *out, int nx, int ny, int nz) {
  const int x = global_x(), y = global_y(), z = global_z();
  if (x < 1 || y < 1 || z < 1 || x >= nx - 1 || y >= ny - 1 || z >= nz - 1) return;
  const double *at = in + (i64(z) * ny + y) * nx + x;
  out[at - in] = at[-1] + at[1] + at[-nx] + at[nx] + at[-nx * ny] + at[nx * ny] - 6 * at[0];
}

// A 16 x 16 torus.
KERNEL game_of_life(u8 *cells, int generations) {
  __shared__ u8 board[2][16][16];
  const int x = thread_x(), y = thread_y();
  board[0][y][x] = cells[y * 16 + x];
  for (int now = 0; now < generations; now++) {
    __syncthreads();
    int alive = 0;
    for (int dy = -1; dy <= 1; dy++)
      for (int dx = -1; dx <= 1; dx++) alive += board[now & 1][(y + dy) & 15][(x + dx) & 15];
    board[~now & 1][y][x] = alive == 3 || (alive == 4 && board[now & 1][y][x]);
  }
  cells[y * 16 + x] = board[generations & 1][y][x];
}

KERNEL nbody(const float4 *bodies, float4 *forces, int n) {
  extern __shared__ float4 others[];
  const float4 own = bodies[global_x()];
  float4 force = 0;
  for (int start = 0; start < n; start += block_size_x()) {
    others[thread_x()] = bodies[start + thread_x()];
    __syncthreads();
    for (int i = 0; i < block_size_x(); i++) {
      const auto d = others[i].xyz - own.xyz;
      const float inverse = __builtin_amdgcn_rsqf(d.x * d.x + d.y * d.y + d.z * d.z + 0.25f);
      force.xyz += d * (others[i].w * inverse * inverse * inverse);
    }
    __syncthreads();
  }
  forces[global_x()] = force;
}

// Over a workgroup of 128.
template <class Combine> INLINE float across_block(float value, Combine combine) {
  __shared__ float of_wave[2];
  for (int step = 32; step; step /= 2) value = combine(value, shuffle(value, lane() ^ step));
  __syncthreads();
  if (lane() == 0) of_wave[thread_x() / 64] = value;
  __syncthreads();
  return combine(of_wave[0], of_wave[1]);
}

struct Sum { INLINE float operator()(float a, float b) const { return a + b; } };
struct Largest { INLINE float operator()(float a, float b) const { return __builtin_fmaxf(a, b); } };

KERNEL softmax(const float *in, float *out, int columns) {
  in += block_x() * columns, out += block_x() * columns;
  float top = -__builtin_inff(), total = 0;
  for (int i = thread_x(); i < columns; i += 128) top = __builtin_fmaxf(top, in[i]);
  top = across_block(top, Largest{});
  for (int i = thread_x(); i < columns; i += 128) total += out[i] = __builtin_expf(in[i] - top);
  total = across_block(total, Sum{});
  for (int i = thread_x(); i < columns; i += 128) out[i] /= total;
}

KERNEL layer_norm_half(const half *in, const half *gain, half *out, int columns) {
  in += block_x() * columns, out += block_x() * columns;
  float sum = 0, squares = 0;
  for (int i = thread_x(); i < columns; i += 128) sum += in[i];
  const float mean = across_block(sum, Sum{}) / columns;
  for (int i = thread_x(); i < columns; i += 128) squares += (in[i] - mean) * (in[i] - mean);
  const float scale = 1 / __builtin_sqrtf(across_block(squares, Sum{}) / columns + 1e-5f);
  for (int i = thread_x(); i < columns; i += 128) out[i] = (in[i] - mean) * scale * gain[i];
}

KERNEL silu_bf16(const __bf16 *gate, const __bf16 *up, __bf16 *out) {
  const float x = gate[global_x()];
  out[global_x()] = __bf16(x / (1 + __builtin_expf(-x)) * float(up[global_x()]));
}

KERNEL packed_half(const half2 *a, const half2 *b, half2 *fused, half2 *quotient, float *dot) {
  const half2 x = a[global_x()], y = b[global_x()];
  fused[global_x()] = __builtin_elementwise_max(__builtin_elementwise_fma(x, y, x.yx), half2{0, 0});
  quotient[global_x()] = x / y;
  dot[global_x()] = __builtin_amdgcn_fdot2(x, y, 1.0f, false);
}

KERNEL logarithms(const float *in, float4 *out) {
  const float x = in[global_x()];
  out[global_x()] = {__builtin_logf(x), __builtin_log2f(x), __builtin_exp2f(x), __builtin_amdgcn_sinf(x)};
}

KERNEL quantize(const float *in, i8 *out, float scale) {
  out[global_x()] = min(max(__builtin_rintf(in[global_x()] * scale), -128.0f), 127.0f);
}

KERNEL dequantize_int4(const u32 *packed, const half *scales, half *out) {
  const int word = packed[global_x()];
  for (int i = 0; i < 8; i++) out[global_x() * 8 + i] = half(word << (28 - 4 * i) >> 28) * scales[global_x() / 4];
}

KERNEL grayscale(const uchar4 *pixels, u8 *gray, int width, int height) {
  if (global_x() >= width || global_y() >= height) return;
  const uchar4 pixel = pixels[global_y() * width + global_x()];
  gray[global_y() * width + global_x()] = (77 * pixel.x + 150 * pixel.y + 29 * pixel.z + 128) >> 8;
}
