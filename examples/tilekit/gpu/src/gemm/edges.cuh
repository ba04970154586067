// Loads and stores of single items that may lie beyond the edge of their matrix.
#pragma once

#include "device.cuh"
#include "gemm/steps.h"

namespace tilekit::gpu {

// A zero adds nothing to a sum, so a tile that sticks out of its matrix needs no other care.
template <class T>
__device__ T load_or_zero(const T* matrix, int rows, int columns, int stride, int row, int column) {
  return row < rows && column < columns ? row_of(matrix, row, stride)[column] : T{};
}

template <class S>
__device__ void store_if_inside(S* c, const Shape& shape, int row, int column, S sum) {
  if (row < shape.m && column < shape.n) row_of(c, row, shape.ldc)[column] = sum;
}

}  // namespace tilekit::gpu
