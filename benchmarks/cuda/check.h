// What the corpus programs share. Each compares a library's result with the host's.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

inline void expect(bool holds, const char* what) {
  std::printf("%s: %s\n", what, holds ? "right" : "WRONG");
  if (!holds) std::exit(1);
}

inline void succeed(cudaError_t error) {
  if (error != cudaSuccess) expect(false, cudaGetErrorString(error));
}

// Whole numbers, so that a sum of floats is the same in any order.
template <class T> std::vector<T> drawn(size_t count, int lowest, int highest) {
  static std::mt19937_64 engine;
  std::vector<T> values(count);
  for (T& value : values) value = T(lowest + int(engine() % (highest - lowest + 1)));
  return values;
}

template <class T> struct OnDevice {
  T* data;
  size_t count;

  explicit OnDevice(size_t count) : count(count) { succeed(cudaMalloc(&data, count * sizeof(T))); }
  explicit OnDevice(const std::vector<T>& values) : OnDevice(values.size()) {
    succeed(cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  }
  ~OnDevice() { cudaFree(data); }

  std::vector<T> read() const {
    std::vector<T> values(count);
    succeed(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }
};
