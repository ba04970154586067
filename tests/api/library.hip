#include "device.h"

KERNEL copy_bytes(const u8 *from, u8 *to, int from_step, int to_step) {
  to[global_x() * to_step] = from[global_x() * from_step];
}

KERNEL scale(const float *x, float *y, float factor) { y[global_x()] = factor * x[global_x()]; }
KERNEL store_u64(u64 *out, u64 value) { *out = value; }
KERNEL nothing() {}
KERNEL __attribute__((amdgpu_flat_work_group_size(1, 128))) bounded() {}

KERNEL reverse(const int *in, int *out, bool careful) {
  __shared__ int tile[128];
  tile[thread_x()] = in[thread_x()];
  if (careful) __syncthreads();
  out[thread_x()] = tile[127 - thread_x()];
}

KERNEL for_ever(volatile u32 *out) { for (u32 i = 0;; i++) *out = i; }

struct Slice { const int *items; int count; };
KERNEL sum_slice(Slice slice, int *sum) { for (int i = 0; i < slice.count; i++) *sum += slice.items[i]; }
KERNEL gather(const int *const *table, int *out) { out[global_x()] = *table[global_x()]; }

__device__ int counter = 40, zeroed[4];
__device__ int *cursor = &counter;
__constant__ int OFFSETS[3] = {1, 2, 3};

KERNEL count(int *out) { *out = ++*cursor + OFFSETS[2] + zeroed[3]++; }
KERNEL overwrite_constant() { *(volatile int *)&OFFSETS[1] = 7; }
KERNEL race_on_global() { zeroed[2] = block_x() + 1; }

__device__ NOINLINE int depth(int n) {
  volatile int frame[64] = {};
  frame[n % 64] = 1;
  return n ? depth(n - 1) + frame[n % 64] : 0;
}
KERNEL descend(int *out, int n) { *out = depth(n); }

// As the device library's malloc begins: it follows hidden_heap_v1.
KERNEL allocate(int *out) { *out = *((volatile int *const *)__builtin_amdgcn_implicitarg_ptr())[12]; }

namespace blas {
template <class T, int N> __attribute__((global)) void fill(T *out) { *out = N; }
template __attribute__((global)) void fill<int, 3>(int *);
template __attribute__((global)) void fill<int, 4>(int *);
__attribute__((global)) void mark(int *out) { *out = 5; }
}
__attribute__((global)) void plain(int *out) { *out = 6; }
__attribute__((global)) void overloaded(int *out) { *out = 7; }
__attribute__((global)) void overloaded(u32 *out) { *out = 8; }
