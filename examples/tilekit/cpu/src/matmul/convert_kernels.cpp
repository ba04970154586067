#include "matmul/convert_kernels.h"

#include <cfloat>

#include "simd/simd.h"

namespace tilekit::TILEKIT_ISA {
namespace {

template <class From, class To>
void convert(size_t size, const From* from, To* to) {
  for_each_vector(size, [&](size_t at, size_t count) { store(to + at, load(from + at, count), count); });
}

template <class From>
void convert(size_t size, const From* from, Output to) {
  if (to.type == DType::f32) return convert(size, from, static_cast<float*>(to.data));
  convert(size, from, static_cast<bf16*>(to.data));
}

// Magnitudes are ordered like their bits, and there a NaN is the largest of all.
template <class T>
float largest_magnitude(size_t size, const T* values) {
  const auto larger = [](Ints a, Ints b) { return a > b ? a : b; };
  Ints largest = {};
  for_each_vector(
      size, [&](size_t at, size_t count) { largest = larger(largest, Ints(abs(load(values + at, count)))); });
  return std::bit_cast<float>(reduce(largest, larger));
}

template <class T>
float quantize(size_t size, const T* from, std::int8_t* to) {
  const float largest = largest_magnitude(size, from);
  if (largest == 0 || !(largest <= FLT_MAX)) {
    std::memset(to, 0, size);
    return largest == 0 ? 0 : __builtin_nanf("");
  }
  const float scale = largest / 127 < FLT_MIN ? FLT_MIN : largest / 127;  // a denormal is too coarse
  for_each_vector(size, [&](size_t at, size_t count) {
    const Ints nearest = Ints(load(from + at, count) / scale + kRounder);
    store_as(to + at, narrow_to_bytes(nearest), count);
  });
  return scale;
}

}  // namespace

void convert_row(size_t count, Input from, Output to) {
  if (from.type == DType::f32) return convert(count, static_cast<const float*>(from.data), to);
  convert(count, static_cast<const bf16*>(from.data), to);
}

float quantize_row(size_t count, Input from, std::int8_t* to) {
  if (from.type == DType::f32) return quantize(count, static_cast<const float*>(from.data), to);
  return quantize(count, static_cast<const bf16*>(from.data), to);
}

}  // namespace tilekit::TILEKIT_ISA
