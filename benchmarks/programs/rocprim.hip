// rocPRIM's reduce, scan and sort, each compared with the standard library.
#include <hip/hip_runtime.h>
#define gcnArch major  // HIP 6 dropped that field, which rocPRIM 5.3 reads only to see if the chip is gfx908

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>
#include <vector>

#include "expect.h"

constexpr size_t COUNT = 50000;

template <class Algorithm>
std::vector<unsigned> apply(const std::vector<unsigned> &values, size_t results, Algorithm algorithm) {
  unsigned *in, *out;
  void *scratch = nullptr;
  size_t room = 0;
  std::vector<unsigned> back(results);
  GIVES(0, hipMalloc(&in, 4 * COUNT) || hipMalloc(&out, 4 * results) || hipMemcpyHtoD(in, (void *)values.data(), 4 * COUNT));
  GIVES(0, algorithm(scratch, room, in, out) || hipMalloc(&scratch, room) || algorithm(scratch, room, in, out));
  GIVES(0, hipMemcpyDtoH(back.data(), out, 4 * results) || hipFree(in) || hipFree(out) || hipFree(scratch));
  return back;
}

int main() {
  std::vector<unsigned> values(COUNT), sums(COUNT);
  std::generate(values.begin(), values.end(), std::mt19937());
  std::partial_sum(values.begin(), values.end(), sums.begin());
  auto sorted = values;
  std::sort(sorted.begin(), sorted.end());
  EXPECT(apply(values, 1, [](auto &&...each) { return rocprim::reduce(each..., COUNT); })[0] == sums.back());
  EXPECT(apply(values, COUNT, [](auto &&...each) { return rocprim::inclusive_scan(each..., COUNT); }) == sums);
  EXPECT(apply(values, COUNT, [](auto &&...each) { return rocprim::radix_sort_keys(each..., COUNT); }) == sorted);
}
