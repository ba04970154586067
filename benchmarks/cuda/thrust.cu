// Thrust's reduce, scan, both of its sorts, and a compaction in place.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <algorithm>
#include <numeric>

#include "check.h"

struct ByLastDigits {
  __host__ __device__ bool operator()(int a, int b) const { return a % 1000 < b % 1000; }
};

bool same(const thrust::device_vector<int>& actual, const std::vector<int>& expected) {
  std::vector<int> copy(actual.size());
  thrust::copy(actual.begin(), actual.end(), copy.begin());
  return copy == expected;
}

int main() {
  for (int count : {1000, 200003}) {
    std::vector<int> small = drawn<int>(count, -50, 50), keys = drawn<int>(count, 0, 2000000000);
    thrust::device_vector<int> device = small;
    expect(thrust::reduce(device.begin(), device.end()) == std::reduce(small.begin(), small.end()), "reduce");

    thrust::exclusive_scan(device.begin(), device.end(), device.begin());
    std::exclusive_scan(small.begin(), small.end(), small.begin(), 0);
    expect(same(device, small), "scan");

    device = keys;
    thrust::sort(device.begin(), device.end());
    std::sort(keys.begin(), keys.end());
    expect(same(device, keys), "radix sort");

    thrust::stable_sort(device.begin(), device.end(), ByLastDigits());
    std::stable_sort(keys.begin(), keys.end(), ByLastDigits());
    expect(same(device, keys), "merge sort");

    device = small;
    device.erase(thrust::unique(device.begin(), device.end()), device.end());
    small.erase(std::unique(small.begin(), small.end()), small.end());
    expect(same(device, small), "unique");
  }
}
