// What a launch hands to a kernel: ids, sizes, arguments of every kind, and the module's variables.
#include "device.h"

KERNEL coordinates(int *out) {
  int *row = out + 12 * ((global_z() * grid_items_y() + global_y()) * grid_items_x() + global_x());
  const int values[12] = {thread_x(),     thread_y(),     thread_z(),     block_x(),      block_y(),      block_z(),
                          block_size_x(), block_size_y(), block_size_z(), grid_items_x(), grid_items_y(), grid_items_z()};
  for (int i = 0; i < 12; i++) row[i] = values[i];
}

KERNEL every_scalar(i8 a, double b, u16 c, i64 d, bool e, float f, half g, u32 h, const int *absent, double *out) {
  const double values[9] = {double(a), b, double(c), double(d), double(e), f, double(g), double(h), double(!absent)};
  out[thread_x()] = values[thread_x()];
}

struct Polynomial { u8 degree; double scale; float coefficients[9]; };

KERNEL struct_argument(const float *in, Polynomial polynomial, double *out) {
  double sum = 0;
  for (int i = polynomial.degree; i >= 0; i--) sum = sum * in[global_x()] + polynomial.coefficients[i];
  out[global_x()] = sum * polynomial.scale;
}

__device__ int EVENS[4] = {0, 2, 4, 6}, ODDS[4] = {1, 3, 5, 7};
__device__ int *TABLES[2] = {EVENS, ODDS};
__device__ int mirrored[128];
static __device__ const char GREETING[] = "dry run";

KERNEL device_globals(int *out) {
  const int thread = thread_x();
  mirrored[127 - thread] = TABLES[thread % 2][thread / 2 % 4] + 10 * GREETING[thread % 8];
  __syncthreads();
  out[thread] = mirrored[thread];
}
