// Checks of arguments. Each throws std::invalid_argument, with a message that starts with the operator.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "tilekit/types.h"

namespace tilekit {

// A piece of a message: text, a whole number or a type. Nothing is formatted unless a check fails.
class MessagePart {
 public:
  MessagePart(std::string_view text) : text_(text) {}
  MessagePart(const char* text) : text_(text) {}
  MessagePart(const std::string& text) : text_(text) {}
  MessagePart(DType type) : text_(name_of(type)) {}
  MessagePart(std::integral auto number) : number_(static_cast<long long>(number)), is_number_(true) {}

  std::string str() const;

 private:
  std::string_view text_;
  long long number_ = 0;  // signed, so that a negative size shows as the caller wrote it
  bool is_number_ = false;
};

[[noreturn, gnu::cold]] void throw_invalid(const char* op, std::initializer_list<MessagePart> message);

template <class... Parts>
[[noreturn]] void fail(const char* op, const Parts&... message) {
  throw_invalid(op, {MessagePart(message)...});
}

template <class... Parts>
[[gnu::always_inline]] inline void require(bool condition, const char* op, const Parts&... message) {
  if (!condition) [[unlikely]]
    fail(op, message...);
}

// The product of `sizes`, which must fit in a ptrdiff_t.
std::size_t checked_product(const char* op, std::initializer_list<std::size_t> sizes);

// The memory of one argument: rows of `width` bytes, each `pitch` bytes after the one before.
struct Region {
  const char* name = "";
  std::uintptr_t begin = 0, end = 0;
  std::size_t width = 0, pitch = 0;

  bool empty() const { return begin == end; }
};

// Checks that the pointer is aligned and not null, that rows do not run into each other, and that no size
// overflows. An empty matrix may have any pointer. `stride` counts elements.
inline Region matrix_region(const char* op, const char* name, Input matrix, std::size_t rows,
                            std::size_t columns, std::size_t stride) {
  if (rows == 0 || columns == 0) return {.name = name};
  if (rows == 1) stride = columns;
  const std::size_t element = size_of(matrix.type);
  const auto begin = reinterpret_cast<std::uintptr_t>(matrix.data);
  std::ptrdiff_t pitch = 0, bytes = 0;
  require(!__builtin_mul_overflow(stride, element, &pitch) && !__builtin_mul_overflow(rows, pitch, &bytes),
          op, name, " is too large: ", rows, " rows, ", stride, " elements apart");
  require(stride >= columns, op, "the rows of ", name, " have ", columns, " elements but are ", stride,
          " apart");
  require(begin != 0, op, name, " is null");
  require((begin & (element - 1)) == 0, op, name, " is not aligned for ", matrix.type);
  const std::size_t width = columns * element;
  return {name, begin, begin + bytes - pitch + width, width, static_cast<std::size_t>(pitch)};
}

inline Region array_region(const char* op, const char* name, Input array, std::size_t count) {
  return matrix_region(op, name, array, 1, count, count);
}

// For an argument that may be left out, such as a bias.
inline Region optional_region(const char* op, const char* name, Input array, std::size_t count) {
  return array_region(op, name, array, array.data ? count : 0);
}

// Different columns of one matrix do not overlap. Rows of unlike pitch that interleave are taken to.
inline bool overlap(const Region& x, const Region& y) {
  if (x.begin >= y.end || y.begin >= x.end) return false;
  if (x.pitch != y.pitch) return true;
  const Region &first = x.begin < y.begin ? x : y, &second = x.begin < y.begin ? y : x;
  const std::size_t offset = (second.begin - first.begin) % first.pitch;
  return offset < first.width || offset + second.width > first.pitch;
}

inline void require_disjoint(const char* op, const Region& output, const Region& input) {
  require(!overlap(output, input), op, output.name, " overlaps ", input.name);
}

// For an operator that can work in place.
inline void require_same_or_disjoint(const char* op, const Region& output, const Region& input) {
  const bool same = output.begin == input.begin && output.end == input.end && output.pitch == input.pitch;
  require(same || !overlap(output, input), op, output.name, " partly overlaps ", input.name);
}

inline void require_known(const char* op, Activation activation) {
  require(activation >= Activation::none && activation <= Activation::tanh, op, "unknown activation");
}

}  // namespace tilekit
