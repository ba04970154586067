#include "core/floats.h"
#include "tensor/result.h"
#include "tilekit/operators.h"
#include "tilekit/threads.h"

namespace tilekit {
namespace {

// How the last two axes of a tensor are stored, in the terms of MatmulOptions.
struct Storage {
  bool transposed;
  size_t stride;
};

std::optional<Storage> storage_of(const Tensor& matrices) {
  if (matrices.size() == 0) return Storage{false, 0};
  for (const auto& [major, minor] : {std::pair(-2, -1), std::pair(-1, -2)}) {
    const std::ptrdiff_t count = matrices.shape()[major], size = matrices.shape()[minor];
    const std::ptrdiff_t stride = count == 1 ? size : matrices.strides()[major];
    if ((size == 1 || matrices.strides()[minor] == 1) && stride >= size)
      return Storage{major == -1, size_t(stride)};
  }
  return std::nullopt;
}

// Replaces the tensor with a copy if it has no such storage.
Storage make_storable(Tensor& matrices) {
  if (const auto storage = storage_of(matrices)) return *storage;
  matrices = matrices.contiguous();
  return *storage_of(matrices);
}

Dims shape_of(const Operand& b) {
  if (const Tensor* tensor = std::get_if<Tensor>(&b)) return tensor->shape();
  const PackedWeights& packed = std::get<PackedWeights>(b);
  return {std::ptrdiff_t(packed.k()), std::ptrdiff_t(packed.n())};
}

Dims product_shape(const char* op, const Dims& a, const Dims& b) {
  const auto batch_of = [](const Dims& shape) { return shape.before(std::max(shape.size() - 2, 0)); };
  std::optional<Dims> shape = broadcast_shape(batch_of(a), batch_of(b));
  if (!shape || a.size() == 0 || b.size() == 0 || a[-1] != b[b.size() > 1 ? -2 : -1]) {
    fail(op, "cannot multiply the shapes ", a.str(), " and ", b.str());
  }
  if (a.size() > 1) shape->push_back(a[-2]);
  if (b.size() > 1) shape->push_back(b[-1]);
  return *shape;
}

DType product_type(const char* op, const Tensor& a, const Operand& b, const Epilogue& epilogue) {
  const Tensor* const tensor = std::get_if<Tensor>(&b);
  if (tensor) require(a.type() == tensor->type(), op, "cannot multiply ", a.type(), " by ", tensor->type());
  if (epilogue.type || a.type() != DType::i8) return epilogue.type.value_or(a.type());
  const bool scaled = epilogue.scale != 1 || epilogue.a_scales || epilogue.b_scales ||
                      (!tensor && !std::get<PackedWeights>(b).scales().empty());
  return scaled || epilogue.bias || epilogue.activation != Activation::none ? DType::f32 : DType::i32;
}

// One matmul of tensors as a batch of direct problems. It holds whatever copies they point to.
class Multiplication {
 public:
  Multiplication(const char* op, const Tensor& a, const Operand& b, const Epilogue& epilogue,
                 const Destination& out, bool in_group = false)
      : op_(op),
        result_(op, out, product_type(op, a, b, epilogue), product_shape(op, a.shape(), shape_of(b))),
        a_(a.rank() == 1 ? a.with_new_axis(0) : a) {
    const Tensor* const b_tensor = std::get_if<Tensor>(&b);
    if (b_tensor) b_ = b_tensor->rank() == 1 ? b_tensor->with_new_axis(1) : *b_tensor;
    first_.packed = std::get_if<PackedWeights>(&b);
    first_.k = a_.shape()[-1];
    first_.n = b_ ? b_->shape()[-1] : first_.packed->n();
    read_operands(a.rank() == 1, b_tensor && b_tensor->rank() == 1);
    read_epilogue(epilogue, a.shape());
    place_result(in_group);
  }

  size_t problems() const { return result_.target().size() == 0 ? 1 : batch_.product(); }

  MatmulProblem problem(size_t index) const {
    MatmulProblem problem = first_;
    if (index == 0) return problem;
    problem.a = advance(problem.a, offset_of(a_, batch_.size(), index));
    problem.b = advance(problem.b, offset_of(*b_, batch_.size(), index));
    problem.c = advance(problem.c, index * problem.m * problem.options.ldc);
    if (a_scales_) problem.options.a_scales += offset_of(*a_scales_, batch_.size(), index);
    return problem;
  }

  Tensor finish() const { return result_.finish(); }

 private:
  void read_operands(bool a_is_vector, bool b_is_vector) {
    Storage a;
    // With one b for all, the rows of a make one tall matrix.
    if (a_.rank() > 2 && (!b_ || b_->rank() == 2)) {
      a_ = with_rows(a_, -1);
      a = {false, *row_stride(a_, -1)};
      first_.m = a_.shape().before(-1).product();
    } else {
      a = make_storable(a_);
      first_.m = a_.shape()[-2];
      batch_ = result_.target().shape().before(result_.target().rank() - !a_is_vector - !b_is_vector);
    }
    row_axis_ = result_.target().rank() - !b_is_vector;
    first_.a = a_.input();
    first_.options.transpose_a = a.transposed;
    first_.options.lda = a.stride;
    if (!b_) return;

    const Storage b = make_storable(*b_);
    first_.b = b_->input();
    first_.options.transpose_b = b.transposed;
    first_.options.ldb = b.stride;
    if (batch_.size() == 0) return;
    a_ = over_batch(a_, 2);
    b_ = over_batch(*b_, 2);
  }

  void read_epilogue(const Epilogue& epilogue, const Dims& a_shape) {
    MatmulOptions& options = first_.options;
    options.scale = epilogue.scale;
    options.activation = epilogue.activation;
    options.backend = epilogue.backend;
    const auto n = static_cast<std::ptrdiff_t>(first_.n);
    if (epilogue.bias) options.bias = floats("bias", *epilogue.bias, {n}, bias_);
    if (epilogue.b_scales) options.b_scales = floats("b_scales", *epilogue.b_scales, {n}, b_scales_);
    if (epilogue.a_scales) {
      options.a_scales = floats("a_scales", *epilogue.a_scales, a_shape.before(-1), a_scales_);
      if (batch_.size() > 0) a_scales_ = over_batch(*a_scales_, std::min(a_scales_->rank(), 1));
    }
  }

  void place_result(bool in_group) {
    const bool has_rows = row_stride(result_.target(), row_axis_).has_value();
    if (in_group) {  // a detour would hide from the group that two results overlap
      require(has_rows, op_, "each out must have contiguous rows");
    } else {
      result_.detour_unless(has_rows);
      result_.keep_apart_from(a_);
      for (const auto* input : {&b_, &bias_, &a_scales_, &b_scales_}) result_.keep_apart_from(*input);
    }
    first_.c = result_.target().output();
    first_.options.ldc = *row_stride(result_.target(), row_axis_);
    if (batch_.product() == 0) first_.m = first_.n = 0;  // the one problem is there to have its types checked
  }

  const float* floats(const char* name, const Tensor& given, const Dims& shape,
                      std::optional<Tensor>& holder) const {
    require_shape(op_, name, given, shape);
    require_floating(op_, name, given.type());
    holder = given.type() == DType::f32 ? given.contiguous() : convert(given, DType::f32);
    return holder->data<const float>();
  }

  // Broadcasts all but the last `axes` axes.
  Tensor over_batch(const Tensor& tensor, int axes) const {
    Dims shape = batch_;
    for (const std::ptrdiff_t size : tensor.shape().from(tensor.rank() - axes)) shape.push_back(size);
    return tensor.broadcast_to(shape);
  }

  const char* op_;
  Result result_;
  int row_axis_;  // where the columns of the result start; its rank if b is a vector
  Dims batch_;
  Tensor a_;
  std::optional<Tensor> b_, bias_, a_scales_, b_scales_;
  MatmulProblem first_;  // the others differ from it only in their pointers
};

void run_together(std::span<const Multiplication> multiplications) {
  std::vector<MatmulProblem> problems;
  for (const Multiplication& multiplication : multiplications) {
    for (size_t i = 0; i < multiplication.problems(); ++i) problems.push_back(multiplication.problem(i));
  }
  group_matmul_direct(problems);
}

void run_alone(const MatmulProblem& problem) {
  const auto& [m, n, k, a, b, packed, c, options] = problem;
  packed ? matmul_direct(m, a, *packed, c, options) : matmul_direct(m, n, k, a, b, c, options);
}

// Planning a group takes longer than a small product does, so those go to the threads whole, in runs.
void run_batch(const Multiplication& batch) {
  constexpr double kWorthATask = 1 << 18, kCostOfACall = 1 << 12;  // in multiplications
  const MatmulProblem first = batch.problem(0);
  if (batch.problems() == 1) return run_alone(first);
  const double work = kCostOfACall + double(first.m) * first.n * first.k;
  if (work > kWorthATask || first.options.backend != Backend::native) return run_together({&batch, 1});
  parallel_for(batch.problems(), size_t(kWorthATask / work), [&](size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) run_alone(batch.problem(index));
  });
}

}  // namespace

Tensor matmul(const Tensor& a, const Operand& b, const Epilogue& epilogue, const Destination& out) {
  const Multiplication multiplication("matmul", a, b, epilogue, out);
  run_batch(multiplication);
  return multiplication.finish();
}

Tensor linear(const Tensor& x, const Tensor& weight, const Epilogue& epilogue, const Destination& out) {
  if (weight.rank() != 2 || x.rank() == 0 || x.shape()[-1] != weight.shape()[1]) {
    fail("linear", "a weight of shape ", weight.shape().str(), " does not fit an input of shape ",
         x.shape().str());
  }
  return matmul(x, weight.transposed(), epilogue, out);
}

std::vector<Tensor> group_matmul(std::span<const Product> products) {
  std::vector<Multiplication> multiplications;
  multiplications.reserve(products.size());
  for (const auto& [a, b, epilogue, out] : products)
    multiplications.emplace_back("group_matmul", a, b, epilogue, out, true);
  run_together(multiplications);
  std::vector<Tensor> results;
  for (const Multiplication& multiplication : multiplications) results.push_back(multiplication.finish());
  return results;
}

PackedWeights pack(const Tensor& b, std::optional<DType> type) {
  if (b.rank() != 2) fail("pack", "b has shape ", b.shape().str(), ", but must be a matrix");
  Tensor matrix = b;
  const Storage storage = make_storable(matrix);
  return reorder_direct(b.shape()[0], b.shape()[1], matrix.input(),
                        {.transpose_b = storage.transposed, .ldb = storage.stride, .type = type});
}

}  // namespace tilekit
