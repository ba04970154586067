// A window is folded in two steps: its rows into one line, and then along that line.
#include "pooling/kernels.h"

#include "core/floats.h"
#include "simd/simd.h"

namespace tilekit::TILEKIT_ISA {
namespace {

struct Maximum {
  static constexpr float kStart = -__builtin_inff();

  // A word of all ones is a NaN, and max() keeps a NaN in its second operand.
  static Floats fold(Floats so_far, Floats next) {
    return Floats(Words(max(next, so_far)) | Words(next != next));
  }
  static Floats finish(Floats maximum, float) { return maximum; }
};

struct Average {
  static constexpr float kStart = 0;

  static Floats fold(Floats so_far, Floats next) { return so_far + next; }
  static Floats finish(Floats sum, float divisor) { return sum / divisor; }
};

// Folds `terms` vectors that lie `step` elements apart.
template <class Kind, class T>
inline Floats fold(const T* from, size_t terms, size_t step, size_t count = kLanes) {
  Floats result = broadcast(Kind::kStart);
  for (size_t term = 0; term < terms; ++term) result = Kind::fold(result, load(from + term * step, count));
  return result;
}

// Lane i of the result is lane picks[i] % kLanes.
inline Floats permute(Floats values, Ints picks) {
#ifdef __clang__
  Floats result;
  for (size_t i = 0; i < kLanes; ++i) result[i] = values[picks[i] % kLanes];
  return result;
#else
  return __builtin_shuffle(values, picks);
#endif
}

// The lines are scratch memory with a vector to spare, so only the image needs masks.
template <class Kind, class T>
void fold_rows(const T* from, size_t terms, size_t step, size_t size, float* line) {
  for_each_vector(
      size, [=](size_t at, size_t count) { store(line + at, fold<Kind>(from + at, terms, step, count)); });
}

// With channels last, the lanes are the channels of one pixel.
template <class Kind>
void fold_pixels(const Pooling& pooling, const float* line, float row_divisor, float* pooled) {
  const size_t depth = pooling.depth, step = pooling.window.dilation.width * depth;
  for (size_t column = 0; column < pooling.pooled.width; ++column) {
    const auto [first, count, divisor] = pooling.columns[column];
    for (size_t at = 0; at < depth; at += kLanes) {
      const Floats folded = fold<Kind>(line + first * depth + at, count, step);
      store(pooled + column * depth + at, Kind::finish(folded, row_divisor * divisor));
    }
  }
}

// In a plane, the lanes are neighbouring positions of the window, of which the stride picks some.
template <class Kind>
void fold_plane(const Pooling& pooling, const float* line, float row_divisor, float* pooled) {
  const size_t width = pooling.pooled.width, size = pooling.window.size.width;
  const size_t stride = pooling.window.stride.width, dilation = pooling.window.dilation.width;
  const size_t most = divide_up(kLanes, stride);
  const Ints picks = lane_numbers() * static_cast<int>(most > 1 ? stride : 0);
  for (size_t column = 0; column < width;) {
    const auto [first, count, divisor] = pooling.columns[column];
    const Floats folded = permute(fold<Kind>(line + first, count, dilation), picks);
    store(pooled + column, Kind::finish(folded, row_divisor * divisor));
    // The lanes after the first are right for as long as the windows lie wholly inside the image.
    size_t done = count == size ? most : 1;
    while (done > 1 && (column + done > width || pooling.columns[column + done - 1].count != size)) --done;
    column += done;
  }
}

template <class Kind>
void pool(const Pooling& pooling, size_t begin, size_t end) {
  const size_t line_size = pooling.image.width * pooling.depth;
  const size_t pooled_size = pooling.pooled.width * pooling.depth;
  const size_t step = pooling.window.dilation.height * line_size;
  const Scratch line_memory((line_size + kLanes) * sizeof(float));
  const Scratch pooled_memory((pooled_size + kLanes) * sizeof(float));
  float *const line = line_memory.as<float>(), *const pooled = pooled_memory.as<float>();
  store(line + line_size, Floats{});

  for (size_t row = begin; row < end; ++row) {
    const size_t image = row / pooling.pooled.height;
    const auto [first, count, divisor] = pooling.rows[row % pooling.pooled.height];
    const Input x = advance(pooling.x, (image * pooling.image.height + first) * line_size);
    if (x.type == DType::f32) {
      fold_rows<Kind>(static_cast<const float*>(x.data), count, step, line_size, line);
    } else {
      fold_rows<Kind>(static_cast<const bf16*>(x.data), count, step, line_size, line);
    }
    (pooling.depth == 1 ? fold_plane<Kind> : fold_pixels<Kind>)(pooling, line, divisor, pooled);
    convert_row(pooled_size, pooled, advance(pooling.y, row * pooled_size));
  }
}

}  // namespace

void pool_rows(const Pooling& pooling, size_t begin, size_t end) {
  (pooling.average ? pool<Average> : pool<Maximum>)(pooling, begin, end);
}

}  // namespace tilekit::TILEKIT_ISA
