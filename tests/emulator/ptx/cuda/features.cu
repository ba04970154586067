// What nvcc makes of CUDA's own constructs. Each kernel takes an input and an output of ints, unless it says otherwise.
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cstdio>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

namespace cg = cooperative_groups;
using namespace nvcuda;

#define KERNEL(name) extern "C" __global__ void name(const int *in, int *out)
#define THREAD int(threadIdx.x)
#define LANE int(threadIdx.x % 32)
#define GIVE(...) { const int values[] = {__VA_ARGS__}; for (int each : values) out[THREAD] = each, out += blockDim.x; }

KERNEL(shuffles) {
  const int x = in[THREAD];
  GIVE(__shfl_sync(~0u, x, 37), __shfl_sync(~0u, x, x, 8), __shfl_up_sync(~0u, x, 3), __shfl_up_sync(~0u, x, 1, 4),
       __shfl_down_sync(~0u, x, 5), __shfl_down_sync(~0u, x, 2, 16), __shfl_xor_sync(~0u, x, 9), __shfl_xor_sync(~0u, x, 8, 8));
}

KERNEL(votes) {
  const int x = in[THREAD];
  const unsigned half = LANE < 16 ? 0xFFFF : 0xFFFF0000;
  int alike;
  GIVE(int(__ballot_sync(~0u, x > 0)), int(__ballot_sync(half, !(x > 0))), __any_sync(half, LANE == 3), __all_sync(half, LANE != 3),
       __uni_sync(half, LANE < 20), int(__match_any_sync(~0u, x & 3)), int(__match_any_sync(~0u, (long long)(x & 1) << 40)),
       int(__match_all_sync(half, LANE < 20, &alike)), alike);
}

KERNEL(reductions) {
  const int x = in[THREAD];
  GIVE(__reduce_add_sync(~0u, x), __reduce_min_sync(~0u, x), __reduce_max_sync(~0u, x), int(__reduce_min_sync(~0u, unsigned(x))),
       int(__reduce_xor_sync(~0u, x)), int(__reduce_or_sync(~0u, x & 0x1111)), int(__reduce_and_sync(~0u, x | 0x1111)),
       __syncthreads_count(x > 0), __syncthreads_and(x > 0), __syncthreads_and(x | 1) != 0, __syncthreads_or(THREAD == 40) != 0);
}

// The lanes must be together again after each construct.
KERNEL(reconvergence) {
  int sum = 0, whole = ~0;
  for (int i = 0; i < (in[THREAD] & 7); i++) {
    if (in[i] & 1 << LANE) continue;
    if (in[THREAD] % 5 == i) break;
    sum += in[i];
  }
  whole &= __activemask();
  for (int i = 0; i < 4; i++) {
    whole &= __activemask();
    if (in[i] & 1 << LANE) continue;
    switch (in[THREAD] >> i & 3) {
      case 0: sum ^= in[1]; break;
      case 1: sum += in[2];
      case 2: sum *= 3;
    }
  }
  whole &= __activemask();
  int odd = 0;
  if (LANE % 2) odd = __activemask();
  GIVE(sum, whole, odd);
}

KERNEL(tiles) {
  __shared__ int held[64];
  const auto block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<8>(block);
  cg::memcpy_async(block, held, in, sizeof held);
  cg::wait(block);
  const int x = held[63 - THREAD];
  int among_odd = 0;
  if (x & 1) among_odd = cg::reduce(cg::coalesced_threads(), x, cg::plus<int>());
  GIVE(cg::reduce(tile, x, cg::greater<int>()), tile.shfl(x, 7), among_odd);
}

KERNEL(wide_tiles) { GIVE(cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), in[THREAD], cg::plus<int>())); }

KERNEL(grid_sync) {
  const auto grid = cg::this_grid();
  int value = in[grid.thread_rank()];
  for (int round = 0; round < 3; round++) {
    out[grid.thread_rank()] = value;
    grid.sync();
    value = out[(grid.thread_rank() + 20) % 64];
    grid.sync();
  }
  out[grid.thread_rank()] = value;
}

KERNEL(zero_filled_copies) {
  __shared__ int4 held[64];
  const unsigned place = __cvta_generic_to_shared(held + THREAD);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(place), "l"(in + THREAD / 4 * 4), "r"(THREAD % 17) : "memory");
  __pipeline_commit();
  __pipeline_wait_prior(0);
  GIVE(held[THREAD].x, held[THREAD].y, held[THREAD].z, held[THREAD].w);
}

KERNEL(library_barrier) {
  __shared__ int held[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (THREAD == 0) init(&barrier, 64);
  __syncthreads();
  int sum = 0;
  for (int round = 0; round < 3; round++) {
    cuda::memcpy_async(held + THREAD, in + (THREAD + round) % 64, cuda::aligned_size_t<4>(4), barrier);
    barrier.arrive_and_wait();
    sum += held[63 - THREAD];
    barrier.arrive_and_wait();
  }
  GIVE(sum);
}

KERNEL(atomics) {
  __shared__ unsigned count;
  if (THREAD == 0) count = 0;
  __syncthreads();
  const int x = in[THREAD];
  atomicInc(&count, 9), atomicMin(out, x), atomicMax((unsigned *)out + 1, x), atomicDec((unsigned *)out + 2, 99);
  atomicAdd((unsigned long long *)out + 2, x), atomicAdd((float *)out + 6, x & 255), atomicAdd((__half *)out + 14 + THREAD % 2, __half(1));
  atomicAdd((__nv_bfloat162 *)out + 8, __nv_bfloat162(1, 2));
  cuda::atomic_ref<int, cuda::thread_scope_device>(out[9]).fetch_xor(x);
  cuda::atomic_ref<short, cuda::thread_scope_device>(((short *)out)[21]).fetch_add(1);
  __syncthreads();
  if (THREAD == 0) out[3] = count;
}

struct __attribute__((packed)) Tagged { char tag; const int *place; };
__device__ int SQUARES[2][3] = {{0, 1}, {4, 9, 16}};
__device__ Tagged TAGGED = {5, &SQUARES[1][1]};
__constant__ short OFFSETS[4] = {-1, 2, -3, 4};
__managed__ int launches = 10;

KERNEL(variables) {
  extern __shared__ int dynamic[];
  __shared__ char fixed[3];
  int own = in[0];
  dynamic[THREAD] = THREAD;
  fixed[THREAD % 3] = 1;
  __syncthreads();
  const void *places[] = {in, dynamic, &own, OFFSETS}, *place = places[(THREAD + own - in[0]) % 4];
  GIVE(SQUARES[THREAD % 2][THREAD % 3], *TAGGED.place + TAGGED.tag, OFFSETS[THREAD % 4], dynamic[63 - THREAD] + fixed[THREAD % 3],
       int(__isGlobal(place) + 2 * __isShared(place) + 4 * __isLocal(place) + 8 * __isConstant(place)));
  if (THREAD == 0) launches++;
}

struct Node { int value; Node *next; __device__ virtual int weight() const { return value; } };
struct Heavy : Node { __device__ int weight() const override { return 2 * value; } };
__device__ __noinline__ int total(const Node *node) { return node ? node->weight() + total(node->next) : 0; }

KERNEL(heap_objects) {
  Node *list = nullptr;
  for (int i = 0; i < THREAD % 5; i++) {
    Node *node = in[i] & 1 ? new Heavy : new Node;
    node->value = in[i], node->next = list, list = node;
  }
  GIVE(total(list));
  for (Node *next; list; list = next) next = list->next, delete list;
}

struct Table { int size; short entries[6]; };
__device__ __noinline__ int look_up(const Table &table, int key) { return table.entries[key % table.size]; }
extern "C" __global__ void __launch_bounds__(64) grid_constant(const __grid_constant__ Table table, int *out) {
  GIVE(look_up(table, THREAD));
}

KERNEL(printing) {
  char word[] = "lane";
  if (LANE == 1) out[THREAD / 32] = printf("%s %d of %c: %.2f %lld\n", word, THREAD, 'a' + blockIdx.x, in[0] / 4.0, 1ll << 40);
}

KERNEL(asserting) { assert(THREAD != in[0]); }

template <int M, int N, int K, class In, class Sum, class Held, class LayoutA, class LayoutB>
__device__ void multiply(const Held *a, const Held *b, Sum *c, wmma::layout_t layout) {
  constexpr int STRIDE = 48;
  wmma::fragment<wmma::matrix_a, M, N, K, In, LayoutA> left;
  wmma::fragment<wmma::matrix_b, M, N, K, In, LayoutB> right;
  wmma::fragment<wmma::accumulator, M, N, K, Sum> sum;
  wmma::load_matrix_sync(left, a, STRIDE);
  wmma::load_matrix_sync(right, b, STRIDE);
  wmma::load_matrix_sync(sum, c, STRIDE, layout);
  wmma::mma_sync(sum, left, right, sum);
  wmma::store_matrix_sync(c, sum, STRIDE, layout);
}

#define PRODUCT(name, M, N, K, In, Held, Sum, A, B, C)                                         \
  extern "C" __global__ void name(const Held *a, const Held *b, Sum *c) {                      \
    multiply<M, N, K, In, Sum, Held, wmma::A##_major, wmma::B##_major>(a, b, c, wmma::mem_##C##_major); \
  }
PRODUCT(wmma_half, 16, 16, 16, half, half, float, row, col, row)
PRODUCT(wmma_half_turned, 32, 8, 16, half, half, half, col, row, col)
PRODUCT(wmma_bf16, 8, 32, 16, __nv_bfloat16, __nv_bfloat16, float, row, row, col)
PRODUCT(wmma_int8, 16, 16, 16, signed char, signed char, int, col, col, row)
PRODUCT(wmma_tf32, 16, 16, 8, wmma::precision::tf32, float, float, row, row, row)
PRODUCT(wmma_double, 8, 8, 4, double, double, double, col, col, col)
