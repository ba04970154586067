#include "host/arguments.h"

#include <stdexcept>

namespace tilekit::gpu {
namespace {

std::string shape(int64_t rows, int64_t columns) {
  return std::to_string(rows) + " x " + std::to_string(columns);
}

}  // namespace

void Argument::measure_matrix(int64_t rows, int64_t columns, int64_t stride) {
  if (stride < columns) reject("has a stride of " + std::to_string(stride) + ", which is less than a row");
  if (stride > kMaxColumns) reject("has rows more than " + std::to_string(kMaxColumns) + " items apart");
  measure(rows, columns, stride);
}

void Argument::measure(int64_t rows, int64_t columns, int64_t stride) {
  if (rows < 0 || columns < 0) reject("has a negative size");
  rows_ = rows;
  columns_ = columns;
  if (rows == 0 || columns == 0) return;
  if (begin_ == 0) reject("is null");
  if (begin_ % item_size_ != 0) reject("is not aligned to its type");

  int64_t size = 0;
  if (__builtin_mul_overflow(rows - 1, stride, &size) || __builtin_add_overflow(size, columns, &size) ||
      __builtin_mul_overflow(size, item_size_, &size) || __builtin_add_overflow(begin_, size, &end_)) {
    reject("is too large for any memory");
  }
}

void Argument::require_shape(int64_t rows, int64_t columns) const {
  if (rows_ != rows || columns_ != columns) {
    reject("is " + shape(rows_, columns_) + ", but must be " + shape(rows, columns));
  }
}

void Argument::require_apart_from(const Argument& input) const {
  if (std::max(begin_, input.begin_) < std::min(end_, input.end_)) {
    reject(std::string("overlaps ") + input.name_);
  }
}

void Argument::require_same_as_or_apart_from(const Argument& input) const {
  if (begin_ != input.begin_ || end_ != input.end_) require_apart_from(input);
}

void Argument::reject(const std::string& why) const { throw std::invalid_argument(name_ + (" " + why)); }

}  // namespace tilekit::gpu
