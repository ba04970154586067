// Between Python's arrays and tilekit's tensors, with no copies.
//
// NumPy's arrays are read through its C API. nanobind's own ndarray knows nothing of ml_dtypes, and its way
// through DLPack takes longer than a small matmul does.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <vector>

#include "tilekit/tensor.h"

namespace tilekit::python {

namespace nb = nanobind;

// To be called once, as the module loads.
void import_array_libraries();

Dims to_dims(nb::handle tuple);

// The arrays of one call to an operator. Its results are of the same kind as its first input.
class Call {
 public:
  explicit Call(const char* op) : op_(op) {}

  // The array must outlive the call.
  Tensor input(const char* name, nb::handle array) { return view(name, array, Use::input); }
  std::optional<Tensor> optional_input(const char* name, nb::handle array);

  // An input of a product, which may also be int8.
  Tensor factor(const char* name, nb::handle array) { return view(name, array, Use::factor); }

  // Booleans become int8, which is how the operators take them.
  std::optional<Tensor> optional_mask(const char* name, nb::handle array);

  // An argument that is no array. nanobind's own error would show the private signature, and not the culprit.
  template <class T>
  T option(const char* name, nb::handle value, const char* wanted) const {
    T converted{};
    if (!nb::try_cast(value, converted)) reject_option(name, value, wanted);
    return converted;
  }

  // `out`, or a new array if that is None. Once the operator has all its destinations, what remains is
  // arithmetic, and the GIL is released until the results are asked for.
  Destination destination(nb::handle out);

  // Releases the GIL now, unless the arrays are so small that it would cost more than the work.
  void release_gil();

  // For an input that is no array.
  void count_elements(std::size_t count) { elements_ += count; }

  nb::object result();
  nb::list results();

 private:
  enum class Use { input, factor, mask, output };

  [[noreturn]] void reject_option(const char* name, nb::handle value, const char* wanted) const;
  Tensor view(const char* name, nb::handle array, Use use);
  Tensor allocate(DType type, const Dims& shape, const Dims& strides);

  const char* op_;
  nb::handle first_input_;
  std::size_t elements_ = 0, destinations_ = 0;
  std::vector<nb::object> results_;
  // Last, so that the GIL is back before the results go.
  std::unique_ptr<nb::gil_scoped_release> released_;
};

}  // namespace tilekit::python
