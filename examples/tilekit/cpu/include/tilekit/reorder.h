// Packing of weights, quantisation and conversion.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "tilekit/isa.h"
#include "tilekit/types.h"

namespace tilekit {

struct ReorderOptions {
  bool transpose_b = false;  // B is stored as n rows of k, like the weight of a linear layer
  std::size_t ldb = 0;       // elements from one stored row to the next; 0 if there is no gap
  // What to store, if not B's own type. Quantising to int8 gives each of the n columns a scale.
  std::optional<DType> type = std::nullopt;
};

class PackedWeights;

// Copies the k x n matrix B, of float, bf16 or int8, into the order in which matmul_direct reads it.
PackedWeights reorder_direct(std::size_t k, std::size_t n, Input b, const ReorderOptions& options = {});

// Never changes, so threads may share it, and so do its copies. It keeps no pointer to the matrix that
// it was made from. A matmul with it runs on the instruction set that was active when it was packed.
class PackedWeights {
 public:
  std::size_t k() const { return k_; }
  std::size_t n() const { return n_; }
  DType type() const { return type_; }
  Isa isa() const { return isa_; }
  const void* data() const { return data_.get(); }
  std::size_t size_bytes() const { return size_bytes_; }

  // One for each column if reorder_direct quantised the weights, and otherwise empty.
  std::span<const float> scales() const { return scales_ ? *scales_ : std::span<const float>(); }

 private:
  friend PackedWeights reorder_direct(std::size_t, std::size_t, Input, const ReorderOptions&);
  PackedWeights() = default;

  std::size_t k_ = 0, n_ = 0, size_bytes_ = 0;
  DType type_ = DType::f32;
  Isa isa_ = Isa::portable;
  std::shared_ptr<const void> data_;
  std::shared_ptr<const std::vector<float>> scales_;
};

// Quantises each row of x (float or bf16, `ldx` elements apart; 0 if there is no gap) to -127..127,
// so that x[i][j] is close to scales[i] * quantized[i][j]. A row that holds an infinity or a NaN becomes
// zeros with a scale of NaN.
void quantize_direct(std::size_t rows, std::size_t columns, Input x, std::int8_t* quantized, float* scales,
                     std::size_t ldx = 0);

// Converts `count` values between float and bf16, rounding to nearest.
void convert_direct(std::size_t count, Input from, Output to);

}  // namespace tilekit
