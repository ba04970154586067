// Attention for many queries. Everything is kept transposed, with one query in each lane:
//
//   scores^T = K Q^T        sums^T += V^T weights^T
//
// So the softmax needs no sums across lanes, and K and V need no packing, as their elements are broadcast.
#include "attention/shared.h"

namespace tilekit::TILEKIT_ISA {
namespace {

constexpr size_t kPanelVectors = 2;
constexpr size_t kPanelWidth = kPanelVectors * kLanes;  // the queries that go through the registers together
constexpr size_t kTileRows = kRegisters == 32 ? 12 : 6;
constexpr size_t kPrefillKeys = 96;  // in a block

// Where a panel keeps the vector `v` of a row.
inline size_t place(size_t row, size_t v) { return row * kPanelWidth + v * kLanes; }

// A matrix whose elements are broadcast.
struct Scalars {
  const float* data;
  size_t row_step, column_step;
};

// The product of `rows` x `depth` scalars and a panel of `depth` rows, in tiles that fill the registers.
// Each vector of it goes to emit(row, v, value).
template <size_t kRows = kTileRows, class Emit>
void multiply(Scalars a, const float* panel, size_t rows, size_t depth, Emit emit, size_t row = 0) {
  for (; row + kRows <= rows; row += kRows) {
    const float* const scalars = a.data + row * a.row_step;
    Floats tile[kRows][kPanelVectors] = {};
    for (size_t k = 0; k < depth; ++k) {
      TILEKIT_UNROLL
      for (size_t i = 0; i < kRows; ++i) {
        const Floats scalar = broadcast(scalars[i * a.row_step + k * a.column_step]);
        TILEKIT_UNROLL
        for (size_t v = 0; v < kPanelVectors; ++v) {
          tile[i][v] = multiply_add(scalar, load(panel + place(k, v)), tile[i][v]);
        }
      }
    }
    TILEKIT_UNROLL
    for (size_t i = 0; i < kRows; ++i) {
      TILEKIT_UNROLL
      for (size_t v = 0; v < kPanelVectors; ++v) emit(row + i, v, tile[i][v]);
    }
  }
  if constexpr (kRows > 1) multiply<(kRows > 4 ? 4 : 1)>(a, panel, rows, depth, emit, row);
}

// Up to kPanelWidth queries on their way through the keys. Spare lanes repeat the last query.
class Panel {
 public:
  // `memory` has room for floats_needed().
  Panel(const QueryBlock& block, size_t first, float* memory)
      : block_(block),
        queries_(block.queries + first),
        count_(std::min(kPanelWidth, block.count - first)),
        q_(memory),
        sums_(memory + round_up(block.keys.size, kLanes) * kPanelWidth) {
    read_transposed(
        block.keys.size,
        [](const Query& query, size_t at, size_t left) { return load_floats(query.q, at, left); },
        [&](size_t row, size_t v, Floats q) { store(q_ + place(row, v), q * block.scale); });
    std::memset(sums_, 0, round_up(block.values.size, kLanes) * kPanelWidth * sizeof(float));
  }

  static size_t floats_needed(const QueryBlock& block) {
    return (round_up(block.keys.size, kLanes) + round_up(block.values.size, kLanes)) * kPanelWidth;
  }

  // Takes in the block of keys that starts at `first`. Its values come transposed.
  void attend(size_t first, Scalars keys, Scalars values) {
    const size_t visible = query(count_ - 1).visible;
    if (visible <= first) return;
    const size_t count = std::min(kPrefillKeys, visible - first);

    alignas(kCacheLine) float scores[kPrefillKeys * kPanelWidth];
    multiply(keys, q_, count, block_.keys.size,
             [to = +scores](size_t key, size_t v, Floats score) { store(to + place(key, v), score); });
    if (query(0).mask.data) add_mask(scores, first, count);
    if (query(0).visible < first + count) hide_later_keys(scores, first, count);

    Floats shrink[kPanelVectors];
    for (size_t v = 0; v < kPanelVectors; ++v) {
      Floats largest = broadcast(kHidden);
#pragma GCC unroll 4
      for (size_t key = 0; key < count; ++key) largest = max(load(scores + place(key, v)), largest);
      shrink[v] = softmax_[v].raise_to(largest);
      softmax_[v].weigh(scores + place(0, v), count, kPanelWidth);
    }

    multiply(values, scores, block_.values.size, count,
             [sums = sums_, &shrink](size_t row, size_t v, Floats sum) {
               store(sums + place(row, v), multiply_add(load(sums + place(row, v)), shrink[v], sum));
             });
  }

  void write() const {
    const size_t size = block_.values.size;
    for (size_t v = 0; v * kLanes < count_; ++v) {
      const Floats share = reciprocal_of_total(softmax_[v].total);
      for (size_t at = 0; at < size; at += kLanes) {
        Floats square[kLanes];
        for (size_t i = 0; i < kLanes; ++i) square[i] = load(sums_ + place(at + i, v)) * share;
        transpose(square);
        for (size_t i = 0; i < std::min(kLanes, count_ - v * kLanes); ++i) {
          store_floats(query(v * kLanes + i).out, at, square[i], size - at);
        }
      }
    }
  }

 private:
  const Query& query(size_t lane) const { return queries_[std::min(lane, count_ - 1)]; }

  // Gets `size` values for each query from read(query, at, left), and gives emit(row, v, value) their
  // transpose.
  void read_transposed(size_t size, const auto& read, const auto& emit) const {
    for (size_t v = 0; v < kPanelVectors; ++v) {
      for (size_t at = 0; at < size; at += kLanes) {
        Floats square[kLanes];
        for (size_t i = 0; i < kLanes; ++i) square[i] = read(query(v * kLanes + i), at, size - at);
        transpose(square);
        for (size_t i = 0; i < std::min(kLanes, size - at); ++i) emit(at + i, v, square[i]);
      }
    }
  }

  void add_mask(float* scores, size_t first, size_t count) const {
    read_transposed(
        count,
        [=](const Query& query, size_t at, size_t left) { return load_mask(query.mask, first + at, left); },
        [=](size_t key, size_t v, Floats mask) {
          store(scores + place(key, v), load(scores + place(key, v)) + mask);
        });
  }

  void hide_later_keys(float* scores, size_t first, size_t count) const {
    for (size_t v = 0; v < kPanelVectors; ++v) {
      Ints seen = {};
      for (size_t i = 0; i < kLanes; ++i) {
        seen[i] = std::clamp(query(v * kLanes + i).visible, first, first + count) - first;
      }
      for (size_t key = seen[0]; key < count; ++key) {
        float* const row = scores + place(key, v);
        store(row, static_cast<int>(key) < seen ? load(row) : broadcast(kHidden));
      }
    }
  }

  const QueryBlock& block_;
  const Query* queries_;
  size_t count_;
  float* q_;     // Q^T, scaled
  float* sums_;  // the weighted sums of V, transposed
  OnlineSoftmax softmax_[kPanelVectors];
};

// A block of K or V as floats. Its rows are an odd number of cache lines apart, which spreads a column over
// all sets of the cache. The strides of real models would crowd it into a few.
class StagedBlock {
 public:
  explicit StagedBlock(const Sequence& rows)
      : rows_(rows),
        pitch_((divide_up(rows.size, kFloatsPerLine) | 1) * kFloatsPerLine),
        memory_(kPrefillKeys * pitch_ * sizeof(float)) {}

  Scalars read(size_t first, size_t count) const {
    float* const data = memory_.as<float>();
    for (size_t row = 0; row < count; ++row) {
      convert_row(rows_.size, advance(rows_.first, std::ptrdiff_t(first + row) * rows_.stride),
                  data + row * pitch_);
    }
    return {data, pitch_, 1};
  }

 private:
  static constexpr size_t kFloatsPerLine = kCacheLine / sizeof(float);

  const Sequence& rows_;
  size_t pitch_;
  Scratch memory_;
};

}  // namespace

void prefill(const QueryBlock& block) {
  const size_t panel_count = divide_up(block.count, kPanelWidth), panel_floats = Panel::floats_needed(block);
  const Scratch panel_data(panel_count * panel_floats * sizeof(float)),
      panel_objects(panel_count * sizeof(Panel));
  Panel* const panels = panel_objects.as<Panel>();
  for (size_t i = 0; i < panel_count; ++i) {
    new (panels + i) Panel(block, i * kPanelWidth, panel_data.as<float>() + i * panel_floats);
  }

  const StagedBlock staged_keys(block.keys), staged_values(block.values);
  const size_t visible = block.queries[block.count - 1].visible;
  for (size_t first = 0; first < visible; first += kPrefillKeys) {
    const size_t count = std::min(kPrefillKeys, visible - first);
    const Scalars keys = staged_keys.read(first, count), values = staged_values.read(first, count);
    for (size_t i = 0; i < panel_count; ++i) panels[i].attend(first, keys, {values.data, 1, values.row_step});
  }
  for (size_t i = 0; i < panel_count; ++i) panels[i].write();
}

bool suits_decode(size_t queries) { return queries <= kPanelWidth * 5 / 8; }

}  // namespace tilekit::TILEKIT_ISA
