// What the steps of the ladder have in common. Each computes c = a bᵀ, one square tile of c for each block.
#pragma once

#include "host/launch.h"

namespace tilekit::gpu {

// a is m × k, b is n × k and c is m × n. The last three are their strides, in items.
struct Shape {
  int m, n, k;
  int lda, ldb, ldc;
};

template <class T>
struct SumOf {
  using type = float;
};
template <>
struct SumOf<int8_t> {
  using type = int32_t;
};

// The type in which products of T are summed, and so that of c.
template <class T>
using Sum = typename SumOf<T>::type;

// A product whose arguments have been checked. Its c is not empty.
template <class T>
struct Gemm {
  const T* a;
  const T* b;
  Sum<T>* c;
  Shape shape;
  Stream stream;

  Extent grid(int tile) const { return {ceil_div(shape.n, tile), ceil_div(shape.m, tile)}; }

  void run(void (*kernel)(const T*, const T*, Sum<T>*, Shape), int tile, Extent block) const {
    launch(kernel, {grid(tile), block, stream}, a, b, c, shape);
  }
};

// clang-format off
template <class T> void launch_naive(const Gemm<T>&);
template <class T> void launch_tiled(const Gemm<T>&);
template <class T> void launch_double_buffered(const Gemm<T>&);
template <class T> void launch_register_tiled(const Gemm<T>&);
template <class T> void launch_matrix_cores(const Gemm<T>&);
template <class T> void launch_assembly(const Gemm<T>&);
template <class T> void launch_pipelined(const Gemm<T>&);
// clang-format on

}  // namespace tilekit::gpu
