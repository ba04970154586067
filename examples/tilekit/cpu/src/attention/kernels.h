// The two attention kernels. Each takes some queries through the keys, one block of keys at a time.
#pragma once

#include "core/dispatch.h"
#include "core/sizes.h"
#include "tilekit/types.h"

namespace tilekit {

struct Query {
  Input q;
  Input mask;  // its row of the mask, or null
  Output out;
  size_t visible;  // how many of the first keys it sees
};

// K or V of one head.
struct Sequence {
  Input first;
  std::ptrdiff_t stride;
  size_t size;  // of a row
};

// Queries that share their keys. None sees fewer than the one before it.
struct QueryBlock {
  const Query* queries;
  size_t count;
  Sequence keys, values;
  float scale;
};

// clang-format off
TILEKIT_DECLARE_KERNELS(
  void prefill(const QueryBlock& block);  // for many queries
  void decode(const QueryBlock& block);   // for few
  bool suits_decode(size_t queries);
)
// clang-format on

}  // namespace tilekit
