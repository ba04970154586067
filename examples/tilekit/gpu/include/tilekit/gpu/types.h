// The types that host and device code share.
#pragma once

#include <stdint.h>  // not <cstdint>: the kernels also compile with no C++ library

namespace tilekit::gpu {

// A cudaStream_t or a hipStream_t, both of which convert to it. Null is the default stream.
using Stream = void*;

// An IEEE binary16 number, with the bits of the vendors' __half.
struct Half {
  uint16_t bits;
};

// The limit on a matrix's columns and on its stride. It keeps the kernels' indices in 32 bits.
inline constexpr int64_t kMaxColumns = 1'000'000'000;

// A view of a row-major matrix in device memory. It needs only the alignment of a T, and may be empty.
template <class T>
struct Matrix {
  T* data;
  int64_t rows;
  int64_t columns;
  int64_t stride = columns;  // items from one row to the next
};

}  // namespace tilekit::gpu
