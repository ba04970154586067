#include "core/checks.h"

#include <algorithm>
#include <stdexcept>

namespace tilekit {

std::string MessagePart::str() const { return is_number_ ? std::to_string(number_) : std::string(text_); }

void throw_invalid(const char* op, std::initializer_list<MessagePart> message) {
  std::string text = std::string(op) + ": ";
  for (const MessagePart& part : message) text += part.str();
  throw std::invalid_argument(text);
}

std::size_t checked_product(const char* op, std::initializer_list<std::size_t> sizes) {
  if (std::find(sizes.begin(), sizes.end(), 0) != sizes.end()) return 0;
  std::ptrdiff_t product = 1;
  for (const std::size_t size : sizes) {
    require(!__builtin_mul_overflow(product, size, &product), op, "the sizes are too large");
  }
  return product;
}

}  // namespace tilekit
