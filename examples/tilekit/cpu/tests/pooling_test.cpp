#include "tilekit/pooling.h"

#include "arrays.h"
#include "support.h"

namespace tilekit::test {
namespace {

// One axis of a case, by the formulas of PyTorch's manual.
struct Side {
  bool ceil_mode;
  size_t longest;
  long size = pick(1, 5), stride = pick(1, 4), padding = pick(0, size / 2), dilation = pick(1, 2);
  long reach = dilation * (size - 1) + 1;
  long length = std::max(reach - 2 * padding, 1L) + pick(0, longest);

  long windows() const {
    const double steps = double(length + 2 * padding - reach) / stride;
    const long count = (ceil_mode ? std::ceil(steps) : std::floor(steps)) + 1;
    return ceil_mode && (count - 1) * stride >= length + padding ? count - 1 : count;
  }

  long pixel(long window, long tap) const { return window * stride - padding + tap * dilation; }
};

TEST(Pooling, MatchesTheDefinitionInBothLayouts) {
  holds([] {
    const size_t images = pick(0, 2), depth = toss() ? 1 : pick(0, 18);
    const Side down{toss(), 3}, across{down.ceil_mode, depth == 1 ? 60u : 3u};
    const auto both = [&](long Side::* field) { return Extent{size_t(down.*field), size_t(across.*field)}; };
    const bool average = toss();
    const AverageOptions options{toss(), pick(0, 3) ? std::nullopt : std::optional(7.f)};
    Array x = Array::random(pick_floating(), images * down.length * across.length * depth);
    if (const size_t count = x.values().size(); count && toss())
      x.set(pick(0, count - 1), toss() ? NAN : -INFINITY);

    const Doubles pixels = x.values();
    Doubles expected(images * down.windows() * across.windows() * depth);
    for (size_t at = 0; at < expected.size(); ++at) {
      const long channel = at % depth, column = at / depth % across.windows();
      const long row = at / depth / across.windows() % down.windows();
      const long image = at / depth / across.windows() / down.windows();
      double largest = -INFINITY, sum = 0, inside = 0, padded = 0;
      for (long tap = 0; tap < down.size * across.size; ++tap) {
        const long i = down.pixel(row, tap / across.size), j = across.pixel(column, tap % across.size);
        padded += i < down.length + down.padding && j < across.length + across.padding;
        if (i < 0 || i >= down.length || j < 0 || j >= across.length) continue;
        const double value = pixels[((image * down.length + i) * across.length + j) * depth + channel];
        if (value > largest || std::isnan(value)) largest = value;
        sum += value;
        ++inside;
      }
      expected[at] =
          average ? sum / options.divisor.value_or(options.count_padding ? padded : inside) : largest;
    }

    Array y = Array::random(pick_floating(), expected.size());
    const PoolWindow window{both(&Side::size), both(&Side::stride), both(&Side::padding),
                            both(&Side::dilation), down.ceil_mode};
    if (average) {
      average_pool_direct(images, both(&Side::length), depth, x, y, window, options);
    } else {
      max_pool_direct(images, both(&Side::length), depth, x, y, window);
    }
    return close(y, expected, average ? 2e-6 : 0);
  });
}

TEST(Pooling, IsSharedAmongThreads) {
  const Threads threads(3);
  Doubles ramp(5 * 64 * 100), corners;
  for (size_t i = 0; i < ramp.size(); ++i) {
    ramp[i] = i;
    if (i % 2 == 1 && i / 100 % 2 == 1) corners.push_back(i);
  }
  Array y = Array::random(DType::f32, corners.size());
  max_pool_direct(5, {64, 100}, 1, Array(DType::f32, ramp), y, {.size = {2, 2}});
  EXPECT_TRUE(close(y, corners, 0));
}

TEST(Pooling, RefusesBadArguments) {
  float x[16] = {}, y[16] = {};
  EXPECT_REFUSED("size must be from 1", max_pool_direct(1, {4, 4}, 1, x, y, {.size = {0, 2}}));
  EXPECT_REFUSED("not -1", max_pool_direct(1, {4, 4}, 1, x, y, {.size = {2, 2}, .stride = {1, size_t(-1)}}));
  EXPECT_REFUSED("padding must be from 0 to 1", pooled_extent({4, 4}, {.size = {3, 3}, .padding = {2, 0}}));
  EXPECT_REFUSED("does not fit", pooled_extent({4, 4}, {.size = {3, 3}, .dilation = {2, 1}}));
  EXPECT_REFUSED("side of the image", pooled_extent({0, 4}, {.size = {1, 1}}));
  EXPECT_REFUSED("y overlaps x", max_pool_direct(1, {4, 4}, 1, x, x + 12, {.size = {2, 2}}));
  EXPECT_REFUSED("divisor", average_pool_direct(1, {4, 4}, 1, x, y, {.size = {2, 2}}, {.divisor = 0}));
}

}  // namespace
}  // namespace tilekit::test
