#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <string_view>

namespace tilekit::python {
namespace {

nb::handle torch_tensors;  // tilekit/_torch_tensors.py, which stays loaded

constexpr int kBoolean = 4;  // follows the values of DType, here and in _torch_tensors.py

// What an array says of itself.
struct Description {
  void* data;
  int type;
  Dims shape, strides;
  bool writable;
};

[[noreturn]] void reject(PyObject* exception, const char* op, const char* name, const char* problem) {
  PyErr_Format(exception, "%s: %s %s", op, name, problem);
  throw nb::python_error();
}

int type_of(const PyArray_Descr* type) {
  switch (type->type_num) {
    case NPY_FLOAT32:
      return static_cast<int>(DType::f32);
    case NPY_INT8:
      return static_cast<int>(DType::i8);
    case NPY_INT32:
      return static_cast<int>(DType::i32);
    case NPY_BOOL:
      return kBoolean;
    default:
      return std::string_view(type->typeobj->tp_name) == "ml_dtypes.bfloat16" ? static_cast<int>(DType::bf16)
                                                                              : -1;
  }
}

Description describe_numpy(const char* op, const char* name, nb::handle object) {
  auto* const array = reinterpret_cast<PyArrayObject*>(object.ptr());
  if (!PyArray_CheckExact(array) &&
      nb::isinstance(object, nb::module_::import_("numpy.ma").attr("MaskedArray"))) {
    reject(PyExc_TypeError, op, name, "is a masked array, whose mask would be ignored; use .filled()");
  }
  if (!PyArray_ISNOTSWAPPED(array)) reject(PyExc_TypeError, op, name, "is not in this machine's byte order");
  if (!PyArray_ISALIGNED(array)) reject(PyExc_ValueError, op, name, "is not aligned in memory; use .copy()");
  const std::size_t rank = PyArray_NDIM(array);
  Description description{PyArray_DATA(array), type_of(PyArray_DESCR(array)),
                          Dims({PyArray_DIMS(array), rank}), Dims({PyArray_STRIDES(array), rank}),
                          PyArray_ISWRITEABLE(array) != 0};
  if (description.type < 0) return description;
  for (std::size_t axis = 0; axis < rank; ++axis) description.strides[axis] /= PyArray_ITEMSIZE(array);
  return description;
}

nb::list to_list(const Dims& dims) {
  nb::list list;
  for (const std::ptrdiff_t value : dims) list.append(value);
  return list;
}

void* to_pointer(nb::handle address) { return reinterpret_cast<void*>(nb::cast<std::uintptr_t>(address)); }

Description describe_torch(const char* op, const char* name, nb::handle tensor, bool written) {
  const auto facts = nb::borrow<nb::tuple>(torch_tensors.attr("describe")(op, name, tensor, written));
  return {to_pointer(facts[0]), nb::cast<int>(facts[1]), to_dims(facts[2]), to_dims(facts[3]), true};
}

// ml_dtypes is slow to import, so that waits until a result needs it.
int numpy_bfloat16() {
  static int number = NPY_NOTYPE;
  if (number == NPY_NOTYPE) {
    const nb::object type = nb::module_::import_("ml_dtypes").attr("bfloat16");
    number = nb::cast<int>(nb::module_::import_("numpy").attr("dtype")(type).attr("num"));
  }
  return number;
}

nb::object new_numpy_array(DType type, const Dims& shape, Dims strides) {
  constexpr int kNumbers[] = {NPY_FLOAT32, NPY_NOTYPE, NPY_INT8, NPY_INT32};
  const int number = type == DType::bf16 ? numpy_bfloat16() : kNumbers[static_cast<int>(type)];
  for (int axis = 0; axis < strides.size(); ++axis) strides[axis] *= size_of(type);
  PyObject* const array = PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(number), shape.size(),
                                               shape.begin(), strides.begin(), nullptr, 0, nullptr);
  if (!array) throw nb::python_error();
  return nb::steal(array);
}

}  // namespace

void import_array_libraries() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  torch_tensors = nb::module_::import_("tilekit._torch_tensors").release();
}

Dims to_dims(nb::handle tuple) {
  Dims dims;
  for (const nb::handle value : nb::borrow<nb::tuple>(tuple)) {
    dims.push_back(PyNumber_AsSsize_t(value.ptr(), PyExc_OverflowError));
    if (PyErr_Occurred()) throw nb::python_error();
  }
  return dims;
}

void Call::reject_option(const char* name, nb::handle value, const char* wanted) const {
  const nb::str shown = nb::hasattr(value, "shape") ? nb::str("an array") : nb::repr(value);
  reject(PyExc_TypeError, op_, name, nb::str("must be {}, not {}").format(wanted, shown).c_str());
}

Tensor Call::view(const char* name, nb::handle array, Use use) {
  if (!first_input_) first_input_ = array;
  const auto [data, code, shape, strides, writable] =
      PyArray_Check(array.ptr()) ? describe_numpy(op_, name, array)
                                 : describe_torch(op_, name, array, use == Use::output);
  const DType type = code == kBoolean ? DType::i8 : static_cast<DType>(code);
  const bool floating = type == DType::f32 || type == DType::bf16;
  if (use == Use::mask ? !floating && code != kBoolean : code < 0 || code == kBoolean) {
    const char* const wanted = use == Use::mask     ? "bool, float32 or bfloat16"
                               : use == Use::factor ? "float32, bfloat16 or int8"
                                                    : "float32 or bfloat16";
    const nb::str problem = nb::str("is {0.dtype}; convert it to {1}").format(array, wanted);
    reject(PyExc_TypeError, op_, name, problem.c_str());
  }
  elements_ += shape.product();
  return Tensor({data, type}, shape, strides, writable);
}

std::optional<Tensor> Call::optional_input(const char* name, nb::handle array) {
  if (array.is_none()) return std::nullopt;
  return input(name, array);
}

std::optional<Tensor> Call::optional_mask(const char* name, nb::handle array) {
  if (array.is_none()) return std::nullopt;
  return view(name, array, Use::mask);
}

Tensor Call::allocate(DType type, const Dims& shape, const Dims& strides) {
  void* data;
  if (PyArray_Check(first_input_.ptr())) {
    results_.push_back(new_numpy_array(type, shape, strides));
    data = PyArray_DATA(reinterpret_cast<PyArrayObject*>(results_.back().ptr()));
  } else {
    const auto empty = torch_tensors.attr("empty");
    results_.push_back(empty(first_input_, static_cast<int>(type), to_list(shape), to_list(strides)));
    data = to_pointer(results_.back().attr("data_ptr")());
  }
  elements_ += shape.product();
  return Tensor({data, type}, shape, strides, true);
}

Destination Call::destination(nb::handle out) {
  ++destinations_;
  return Destination([this, out](DType type, const Dims& shape, const Dims& strides) {
    if (!out.is_none()) results_.push_back(nb::borrow(out));
    Tensor tensor = out.is_none() ? allocate(type, shape, strides) : view("out", out, Use::output);
    if (results_.size() == destinations_) release_gil();
    return tensor;
  });
}

void Call::release_gil() {
  constexpr std::size_t kWorthReleasing = 8192;
  if (elements_ >= kWorthReleasing) released_ = std::make_unique<nb::gil_scoped_release>();
}

nb::object Call::result() {
  released_.reset();
  return results_.front();
}

nb::list Call::results() {
  released_.reset();
  nb::list all;
  for (const nb::object& array : results_) all.append(array);
  return all;
}

}  // namespace tilekit::python
