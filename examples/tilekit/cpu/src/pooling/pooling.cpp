#include "tilekit/pooling.h"

#include <vector>

#include "core/floats.h"
#include "pooling/kernels.h"
#include "tilekit/threads.h"

namespace tilekit {
namespace {

// The image and the window along the height or along the width. Positions count from the padding's start.
class Axis {
 public:
  Axis(const char* op, Extent image, const PoolWindow& window, size_t Extent::* side)
      : length_(image.*side),
        size_(window.size.*side),
        stride_(window.stride.*side),
        padding_(window.padding.*side),
        dilation_(window.dilation.*side) {
    constexpr size_t kLargest = 1 << 30;  // keeps the products below from overflowing
    const auto require_range = [&](const char* name, size_t value, size_t least, size_t most) {
      require(value >= least && value <= most, op, name, " must be from ", least, " to ", most, ", not ",
              value);
    };
    require_range("a side of the image", length_, 1, kLargest);
    require_range("the window's size", size_, 1, kLargest);
    require_range("the stride", stride_, 1, kLargest);
    require_range("the dilation", dilation_, 1, kLargest);
    require_range("the padding", padding_, 0, size_ / 2);

    const size_t reach = (size_ - 1) * dilation_ + 1, padded = length_ + 2 * padding_;
    const size_t room = window.ceil_mode ? padded + stride_ - 1 : padded;
    require(reach <= room, op, "a window of ", reach, " does not fit in a padded side of ", padded);
    windows_ = (room - reach) / stride_ + 1;
    if ((windows_ - 1) * stride_ >= padding_ + length_) --windows_;  // the last would start past the image
  }

  size_t windows() const { return windows_; }

  std::vector<Coverage> coverage(bool count_padding, std::optional<float> divisor) const {
    std::vector<Coverage> all(windows_);
    for (size_t window = 0; window < windows_; ++window) {
      const size_t start = window * stride_;
      const auto taps_before = [&](size_t end) {
        return end > start ? std::min(size_, divide_up(end - start, dilation_)) : 0;
      };
      const size_t skipped = taps_before(padding_), count = taps_before(padding_ + length_) - skipped;
      const size_t counted = count_padding ? taps_before(length_ + 2 * padding_) : count;
      all[window] = {count ? start + skipped * dilation_ - padding_ : 0, count, divisor.value_or(counted)};
    }
    return all;
  }

 private:
  size_t length_, size_, stride_, padding_, dilation_, windows_;
};

// Takes the maximum if there are no options for an average.
void pool(const char* op, size_t images, Extent image, size_t depth, Input x, Output y,
          const PoolWindow& window, const AverageOptions* average) {
  const Axis down(op, image, window, &Extent::height), across(op, image, window, &Extent::width);
  const Extent pooled{down.windows(), across.windows()};
  const auto [count_padding, divisor] = average ? *average : AverageOptions{};
  require(divisor != 0.f, op, "the divisor must not be 0");
  require_floating(op, "x", x.type);
  require_floating(op, "y", y.type);
  const auto region = [&](const char* name, Input array, Extent extent) {
    return array_region(op, name, array, checked_product(op, {images, extent.height, extent.width, depth}));
  };
  require_disjoint(op, region("y", {y.data, y.type}, pooled), region("x", x, image));
  if (images == 0 || depth == 0) return;

  const auto rows = down.coverage(count_padding, divisor);
  const auto columns = across.coverage(count_padding, divisor ? std::optional(1.f) : std::nullopt);
  const Pooling pooling{average != nullptr, x, y, image, pooled, depth, window, rows.data(), columns.data()};
  const size_t read_per_row = std::min(window.size.height, image.height) * image.width * depth;
  parallel_for(images * pooled.height, divide_up(kElementsPerTask, read_per_row),
               [&](size_t begin, size_t end) { TILEKIT_DISPATCH(pool_rows(pooling, begin, end)); });
}

}  // namespace

Extent pooled_extent(Extent image, const PoolWindow& window) {
  const char* const op = "pooling";
  return {Axis(op, image, window, &Extent::height).windows(),
          Axis(op, image, window, &Extent::width).windows()};
}

void max_pool_direct(size_t images, Extent image, size_t depth, Input x, Output y, const PoolWindow& window) {
  pool("max_pool", images, image, depth, x, y, window, nullptr);
}

void average_pool_direct(size_t images, Extent image, size_t depth, Input x, Output y,
                         const PoolWindow& window, const AverageOptions& options) {
  pool("average_pool", images, image, depth, x, y, window, &options);
}

}  // namespace tilekit
