// How the operators find out whether a direct call can take a tensor as it lies in memory.
#pragma once

#include <optional>

#include "core/checks.h"
#include "tilekit/tensor.h"

namespace tilekit {

// The axis as a number from 0 to rank - 1.
int checked_axis(const char* op, int axis, int rank);

void require_rank(const char* op, const char* name, const Tensor& tensor, int least);
void require_shape(const char* op, const char* name, const Tensor& tensor, const Dims& shape);

// The shape that both stretch to under NumPy's rules, if there is one.
std::optional<Dims> broadcast_shape(const Dims& x, const Dims& y);

// If the axes from `axis` on make a contiguous row, and such rows follow each other at even steps: that step.
std::optional<std::size_t> row_stride(const Tensor& tensor, int axis);

// The tensor if it has a row_stride, and otherwise a copy that does.
Tensor with_rows(const Tensor& tensor, int axis);

// The strides of N x C x anything with no gaps, where the channels of a pixel are adjacent.
Dims channels_last_strides(const Dims& shape);

// False for a tensor that is contiguous as well.
bool is_channels_last(const Tensor& tensor);

Region region_of(const Tensor& tensor);

// The offset of sub-array number `index`, counting through the first `axes` axes in row-major order.
std::ptrdiff_t offset_of(const Tensor& tensor, int axes, std::size_t index);

// Of one type and shape, and apart in memory.
void copy_elements(const Tensor& from, const Tensor& to);

}  // namespace tilekit
