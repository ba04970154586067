// The little of HIP that these kernels need, in terms of clang's builtins. Without __HIP__ it serves the host.
#pragma once

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;

#define BITS(Type, value) __builtin_bit_cast(Type, value)
#define NOINLINE __attribute__((noinline))

#ifndef __HIP__

#define __device__
#define __constant__
#define KERNEL extern "C" void
extern "C" { int host_thread; }
static int global_x() { return host_thread; }

// Calls a kernel once for each work-item.
extern "C" void for_each_thread(void (*kernel)(void *, void *, void *), int count, void *a, void *b, void *c) {
  for (host_thread = 0; host_thread < count; host_thread++) kernel(a, b, c);
}

#else

#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define KERNEL extern "C" __attribute__((global)) void
#define INLINE __device__ inline __attribute__((always_inline))

typedef _Float16 half;
typedef half half2 __attribute__((ext_vector_type(2)));
typedef half half4 __attribute__((ext_vector_type(4)));
typedef float float2 __attribute__((ext_vector_type(2)));
typedef float float4 __attribute__((ext_vector_type(4)));
typedef u8 uchar4 __attribute__((ext_vector_type(4)));

#define AXIS(a)                                                                          \
  INLINE int thread_##a() { return __builtin_amdgcn_workitem_id_##a(); }                 \
  INLINE int block_##a() { return __builtin_amdgcn_workgroup_id_##a(); }                 \
  INLINE int block_size_##a() { return __builtin_amdgcn_workgroup_size_##a(); }          \
  INLINE int grid_items_##a() { return __builtin_amdgcn_grid_size_##a(); }               \
  INLINE int global_##a() { return block_##a() * block_size_##a() + thread_##a(); }
AXIS(x) AXIS(y) AXIS(z)

INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

extern "C" __device__ void __cxa_pure_virtual() { __builtin_trap(); }

INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
INLINE int lane() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
INLINE u64 ballot(bool vote) { return __builtin_amdgcn_ballot_w64(vote); }

template <class T> INLINE T shuffle(T value, int from) {
  return BITS(T, __builtin_amdgcn_ds_bpermute(from * 4, BITS(int, value)));
}

#define DEVICE __HIP_MEMORY_SCOPE_AGENT
#define WORKGROUP __HIP_MEMORY_SCOPE_WORKGROUP
#define ATOMIC(operation, address, value) __hip_atomic_fetch_##operation(address, value, __ATOMIC_RELAXED, DEVICE)

template <class T> INLINE bool compare_and_swap(T *address, T &expected, T desired) {
  return __hip_atomic_compare_exchange_strong(address, &expected, desired, __ATOMIC_RELAXED, __ATOMIC_RELAXED, DEVICE);
}

#endif

template <class T> __device__ inline T min(T a, T b) { return b < a ? b : a; }
template <class T> __device__ inline T max(T a, T b) { return a < b ? b : a; }
