#include "matmul/arguments.h"

#include <algorithm>
#include <vector>

#include "matmul/matrix.h"

namespace tilekit {
namespace {

constexpr size_t kDeepestInt8 = INT32_MAX / (128 * 128);

void check_packed(const char* op, const MatmulProblem& problem) {
  const PackedWeights& packed = *problem.packed;
  const MatmulOptions& options = problem.options;
  require(!problem.b.data, op, "give b or packed weights, not both");
  require(packed.data(), op, "the packed weights have been moved from");
  require(problem.k == packed.k() && problem.n == packed.n(), op, "k and n are ", problem.k, " and ",
          problem.n, ", but the packed weights have ", packed.k(), " and ", packed.n());
  require(!options.transpose_b && !options.ldb, op,
          "packed weights take no transpose_b or ldb; give them to reorder_direct");
  require(options.backend == Backend::native, op, "packed weights need the native backend");
  require(!options.b_scales || packed.scales().empty(), op, "quantised weights bring their own b_scales");
}

void check_types(const char* op, const MatmulProblem& problem) {
  const MatmulOptions& options = problem.options;
  const DType a = problem.a.type, b = problem.packed ? problem.packed->type() : problem.b.type,
              c = problem.c.type;
  require(b != DType::i32 && (a == b || (problem.packed && is_floating(a))), op, "cannot multiply ", a,
          " by ", b);
  require(is_floating(c) || (c == DType::i32 && a == DType::i8), op, "the product of ", a, " and ", b,
          " cannot be stored as ", c);
  if (b == DType::i8) {
    require(problem.k <= kDeepestInt8, op, "k is ", problem.k, ", but int8 sums can overflow beyond ",
            kDeepestInt8);
    require(a == b || !options.a_scales, op, "a is quantised here, and so gets its own a_scales");
  }
  if (c == DType::i32) {
    const bool scaled = options.scale != 1 || options.a_scales || options.b_scales ||
                        (problem.packed && !problem.packed->scales().empty());
    require(!scaled && !options.bias && options.activation == Activation::none, op,
            "an int32 result takes no scales, bias or activation; ask for float32");
  }
}

inline Region operand_region(const char* op, const char* name, Input matrix, size_t rows, size_t columns,
                             size_t stride, bool transpose) {
  if (transpose) std::swap(rows, columns);
  return matrix_region(op, name, matrix, rows, columns, stride_or(stride, columns));
}

}  // namespace

Footprint check_problem(const char* op, const MatmulProblem& problem) {
  const auto& [m, n, k, a, b, packed, c, options] = problem;
  require(std::max({m, n, k}) <= PTRDIFF_MAX, op, "a size is negative: m, n and k are ", m, ", ", n, " and ",
          k);
  require(has_backend(options.backend), op, "this build lacks that backend; configure with TILEKIT_ONEDNN");
  require_known(op, options.activation);
  if (packed) check_packed(op, problem);
  check_types(op, problem);

  const Footprint footprint = {
      operand_region(op, "c", {c.data, c.type}, m, n, options.ldc, false),
      {operand_region(op, "a", a, m, k, options.lda, options.transpose_a),
       packed ? Region{} : operand_region(op, "b", b, k, n, options.ldb, options.transpose_b),
       optional_region(op, "a_scales", options.a_scales, m),
       optional_region(op, "b_scales", options.b_scales, n), optional_region(op, "bias", options.bias, n)}};
  for (const Region& input : footprint.inputs) require_disjoint(op, footprint.output, input);
  return footprint;
}

// A sweep through memory, since a batch may have too many products to compare each pair.
void check_independent(const char* op, std::span<const Footprint> footprints) {
  struct Use {
    const Region* region;
    size_t problem;
    bool writes;
  };
  std::vector<Use> uses, open_reads, open_writes;
  for (size_t problem = 0; problem < footprints.size(); ++problem) {
    if (footprints[problem].output.empty()) continue;
    uses.push_back({&footprints[problem].output, problem, true});
    for (const Region& input : footprints[problem].inputs) {
      if (!input.empty()) uses.push_back({&input, problem, false});
    }
  }
  std::sort(uses.begin(), uses.end(),
            [](const Use& x, const Use& y) { return x.region->begin < y.region->begin; });

  for (const Use& use : uses) {
    const auto compare_with = [&](std::vector<Use>& open) {
      std::erase_if(open, [&](const Use& other) { return other.region->end <= use.region->begin; });
      for (const Use& other : open) {
        require(!overlap(*use.region, *other.region), op, use.region->name, " of problem ", use.problem,
                " overlaps ", other.region->name, " of problem ", other.problem);
      }
    };
    compare_with(open_writes);
    if (use.writes) compare_with(open_reads);
    (use.writes ? open_writes : open_reads).push_back(use);
  }
}

}  // namespace tilekit
