// CUB's device-wide reduce, scan and radix sort, on one tile and on many.
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>

#include "check.h"

// CUB is called twice: to ask how much scratch memory it needs, and with that memory.
template <class Algorithm> void run(Algorithm algorithm) {
  size_t size = 0;
  succeed(algorithm(nullptr, size));
  OnDevice<char> scratch(size);
  succeed(algorithm(scratch.data, size));
}

template <class T> void reduce_and_scan(int count) {
  std::vector<T> values = drawn<T>(count, -50, 50), sums(count);
  std::partial_sum(values.begin(), values.end(), sums.begin());
  OnDevice<T> in(values), total(1), out(count);
  run([&](void* scratch, size_t& size) { return cub::DeviceReduce::Sum(scratch, size, in.data, total.data, count); });
  expect(total.read()[0] == sums.back(), "reduce");
  run([&](void* scratch, size_t& size) {
    return cub::DeviceScan::InclusiveSum(scratch, size, in.data, out.data, count);
  });
  expect(out.read() == sums, "scan");
}

void sort_pairs(int count) {
  std::vector<float> keys = drawn<float>(count, -20000, 20000);
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  OnDevice<float> keys_in(keys), keys_out(count);
  OnDevice<int> order_in(order), order_out(count);
  run([&](void* scratch, size_t& size) {
    return cub::DeviceRadixSort::SortPairs(scratch, size, keys_in.data, keys_out.data, order_in.data, order_out.data,
                                           count);
  });
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return keys[a] < keys[b]; });
  std::sort(keys.begin(), keys.end());
  expect(keys_out.read() == keys && order_out.read() == order, "radix sort");
}

int main() {
  for (int count : {1000, 300001}) {
    reduce_and_scan<int>(count);
    reduce_and_scan<double>(count);
    sort_pairs(count);
  }
}
