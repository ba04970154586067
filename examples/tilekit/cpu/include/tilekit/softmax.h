// y = exp(x) / sum(exp(x)) along each row, with the row's maximum taken out first.
#pragma once

#include <cstddef>

#include "tilekit/types.h"

namespace tilekit {

struct SoftmaxOptions {
  // For an axis that is not the last: x is rows x columns x inner, and the sums still run over the columns.
  std::size_t inner = 1;
  std::size_t ldx = 0;  // elements from one row to the next; 0 if there is no gap
  std::size_t ldy = 0;
};

// x and y are float or bf16, and y may be x itself. An item of -infinity gets 0. A row that holds NaN or
// +infinity, or nothing but -infinity, becomes NaN.
void softmax_direct(std::size_t rows, std::size_t columns, Input x, Output y,
                    const SoftmaxOptions& options = {});

}  // namespace tilekit
