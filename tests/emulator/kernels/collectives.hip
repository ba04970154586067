// Reductions, scans and sorts: work-items that cooperate through LDS and across lanes.
#include "device.h"

KERNEL tree_sum(const int *in, i64 *sums, int n) {
  extern __shared__ i64 partial[];
  const int thread = thread_x();
  partial[thread] = global_x() < n ? in[global_x()] : 0;
  for (int stride = block_size_x() / 2; stride; stride /= 2) {
    __syncthreads();
    if (thread < stride) partial[thread] += partial[thread + stride];
  }
  if (thread == 0) sums[block_x()] = partial[0];
}

KERNEL argmax(const float *in, int *places, int columns) {
  __shared__ struct { float value; int place; } best[128];
  const int thread = thread_x();
  best[thread] = {-__builtin_inff(), -1};
  for (int i = thread; i < columns; i += 128)
    if (in[block_x() * columns + i] > best[thread].value) best[thread] = {in[block_x() * columns + i], i};
  for (int stride = 64; stride; stride /= 2) {
    __syncthreads();
    if (thread < stride && best[thread + stride].value > best[thread].value) best[thread] = best[thread + stride];
  }
  if (thread == 0) places[block_x()] = best[0].place;
}

KERNEL wave_scan_dpp(const int *in, int *out) {
  int sum = in[global_x()];
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x111, 15, 15, true);   // row_shr:1
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x112, 15, 15, true);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x114, 15, 15, true);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x118, 15, 15, true);
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x142, 10, 15, false);  // row_bcast:15
  sum += __builtin_amdgcn_update_dpp(0, sum, 0x143, 12, 15, false);  // row_bcast:31
  out[global_x()] = sum;
}

KERNEL lane_exchanges(const int *in, int *out) {
  const int value = in[global_x()];
  int *row = out + 4 * global_x();
  row[0] = __builtin_amdgcn_ds_swizzle(value, 0x1F | 5 << 10);  // from lane ^ 5
  row[1] = __builtin_amdgcn_ds_permute((lane() + 7) % 64 * 4, value);
  row[2] = __builtin_amdgcn_readlane(value, 13);
  if (lane() >= 9) row[3] = __builtin_amdgcn_readfirstlane(value);
}

// Blelloch's exclusive scan of 256 values for each workgroup of 128.
KERNEL exclusive_scan(u32 *data) {
  __shared__ u32 tree[256];
  const int thread = thread_x();
  data += block_x() * 256;
  tree[2 * thread] = data[2 * thread], tree[2 * thread + 1] = data[2 * thread + 1];
  for (int step = 1; step < 256; step *= 2) {
    __syncthreads();
    const int right = (thread + 1) * 2 * step - 1;
    if (right < 256) tree[right] += tree[right - step];
  }
  if (thread == 0) tree[255] = 0;
  for (int step = 128; step; step /= 2) {
    __syncthreads();
    const int right = (thread + 1) * 2 * step - 1;
    if (right < 256) {
      const u32 left = tree[right - step];
      tree[right - step] = tree[right];
      tree[right] += left;
    }
  }
  __syncthreads();
  data[2 * thread] = tree[2 * thread], data[2 * thread + 1] = tree[2 * thread + 1];
}

// How many work-items before this one vote yes, in a workgroup of 256.
INLINE int rank_among(bool vote, int &total) {
  __shared__ int of_wave[4];
  const u64 votes = ballot(vote);
  __syncthreads();
  if (lane() == 0) of_wave[thread_x() / 64] = __builtin_popcountll(votes);
  __syncthreads();
  int rank = __builtin_popcountll(votes & ((1ull << lane()) - 1));
  total = 0;
  for (int wave = 0; wave < 4; wave++) {
    if (wave < thread_x() / 64) rank += of_wave[wave];
    total += of_wave[wave];
  }
  return rank;
}

KERNEL compact(const float *in, float *out, int *count) {
  const float value = in[thread_x()];
  int total;
  const int rank = rank_among(value > 0, total);
  if (value > 0) out[rank] = value;
  *count = total;
}

KERNEL radix_sort(u16 *keys) {
  __shared__ u16 moved[256];
  u16 key = keys[global_x()];
  for (int bit = 0; bit < 16; bit++) {
    int zeros;
    const bool is_zero = !(key >> bit & 1);
    const int rank = rank_among(is_zero, zeros);
    moved[is_zero ? rank : zeros + thread_x() - rank] = key;
    __syncthreads();
    key = moved[thread_x()];
  }
  keys[global_x()] = key;
}

KERNEL bitonic_sort(i64 *keys) {
  __shared__ i64 held[256];
  const int thread = thread_x();
  held[thread] = keys[global_x()];
  for (int size = 2; size <= 256; size *= 2)
    for (int stride = size / 2; stride; stride /= 2) {
      __syncthreads();
      const int other = thread ^ stride;
      const bool rising = !(thread & size);
      if (other > thread && (held[thread] > held[other]) == rising) {
        const i64 first = held[thread];
        held[thread] = held[other], held[other] = first;
      }
    }
  __syncthreads();
  keys[global_x()] = held[thread];
}

// Barriers order global memory inside a workgroup too.
KERNEL odd_even_sort(float *keys) {
  const int n = 2 * block_size_x();
  for (int round = 0; round < n; round++) {
    const int left = 2 * thread_x() + round % 2;
    if (left + 1 < n && keys[left] > keys[left + 1]) {
      const float first = keys[left];
      keys[left] = keys[left + 1], keys[left + 1] = first;
    }
    __syncthreads();
  }
}

KERNEL merge_sorted(const int *a, const int *b, int *out, int n) {
  const bool from_a = global_x() < n;
  const int place = global_x() % n, key = (from_a ? a : b)[place], *other = from_a ? b : a;
  int low = 0, high = n;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (from_a ? other[middle] < key : other[middle] <= key) low = middle + 1;
    else high = middle;
  }
  out[place + low] = key;
}

__device__ NOINLINE int sum_of_four(const int *values) { return values[0] + values[1] + values[2] + values[3]; }

// One flat pointer, which leads to LDS, to scratch or to global memory, lane by lane.
KERNEL generic_pointers(const int *in, int *out) {
  __shared__ int doubled[128 + 3];
  const int thread = thread_x();
  for (int i = thread; i < 128 + 3; i += 128) doubled[i] = 2 * in[i];
  int tripled[4];
  for (int i = 0; i < 4; i++) tripled[i] = 3 * in[thread + i];
  __syncthreads();
  out[thread] = sum_of_four(thread % 3 == 0 ? in + thread : thread % 3 == 1 ? doubled + thread : tripled);
}
