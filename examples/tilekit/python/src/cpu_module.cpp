// tilekit._cpu. The signatures and the docstrings that users see are in the Python files.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <stdexcept>

#include "arrays.h"
#include "tilekit/operators.h"
#include "tilekit/threads.h"

namespace tilekit::python {
namespace {

using Name = std::optional<std::string_view>;
using Array = nb::handle;   // or None, where the operator can do without
using Option = nb::handle;  // a number or a name, as the user gave it
using Pair = std::array<std::ptrdiff_t, 2>;

// The value of an enumeration whose names are given in order.
template <class Enum>
Enum named(const char* what, std::string_view name, std::initializer_list<std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string message = std::string("unknown ") + what + " '" + std::string(name) + "'; there are";
  for (const std::string_view& known : names)
    message.append(&known == names.begin() ? " " : ", ").append(known);
  throw std::invalid_argument(message);
}

std::optional<DType> type_named(Name name) {
  if (!name) return std::nullopt;
  return named<DType>("dtype", *name, {"float32", "bfloat16", "int8", "int32"});
}

Activation activation_named(const Call& call, Option activation) {
  const auto name = call.option<Name>("activation", activation, "a name such as 'relu'");
  if (!name) return Activation::none;
  return named<Activation>("activation", *name,
                           {"none", "relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh"});
}

Backend backend_named(std::string_view name) { return named<Backend>("backend", name, {"native", "onednn"}); }

float number(const Call& call, const char* name, Option value) {
  return call.option<float>(name, value, "a number");
}

std::optional<float> optional_number(const Call& call, const char* name, Option value) {
  return value.is_none() ? std::nullopt : std::optional(number(call, name, value));
}

Operand operand(Call& call, nb::handle b) {
  if (!nb::isinstance<PackedWeights>(b)) return call.factor("b", b);
  const PackedWeights& packed = nb::cast<const PackedWeights&>(b);
  call.count_elements(packed.k() * packed.n());
  return packed;
}

// A negative number becomes a huge one, which pooling rejects and shows as it was written.
Extent extent(Pair pair) { return {static_cast<std::size_t>(pair[0]), static_cast<std::size_t>(pair[1])}; }

nb::object call_matmul(Array a, nb::handle b, Array bias, Option activation, Option scale, Array a_scales,
                       Array b_scales, Name type, Option backend, Array out) {
  Call call("matmul");
  const Tensor first = call.factor("a", a);
  const Epilogue epilogue{call.optional_input("bias", bias),
                          activation_named(call, activation),
                          number(call, "scale", scale),
                          call.optional_input("a_scales", a_scales),
                          call.optional_input("b_scales", b_scales),
                          type_named(type),
                          backend_named(call.option<std::string_view>("backend", backend, "a name"))};
  matmul(first, operand(call, b), epilogue, call.destination(out));
  return call.result();
}

nb::object call_linear(Array x, Array weight, Array bias, Option activation, Name type, Array out) {
  Call call("linear");
  const Tensor first = call.factor("x", x);
  const Epilogue epilogue{.bias = call.optional_input("bias", bias),
                          .activation = activation_named(call, activation),
                          .type = type_named(type)};
  linear(first, call.factor("weight", weight), epilogue, call.destination(out));
  return call.result();
}

// Each row is (a, b, bias, out).
nb::list call_group_matmul(nb::tuple rows, Option activation, Name type) {
  Call call("group_matmul");
  Epilogue epilogue{.activation = activation_named(call, activation), .type = type_named(type)};
  std::vector<Product> products;
  for (const nb::handle item : rows) {
    const auto row = nb::cast<nb::tuple>(item);
    const Tensor first = call.factor("a", row[0]);
    epilogue.bias = call.optional_input("bias", row[2]);
    products.push_back({first, operand(call, row[1]), epilogue, call.destination(row[3])});
  }
  group_matmul(products);
  return call.results();
}

PackedWeights call_pack(Array b, Name type) {
  Call call("pack");
  const Tensor matrix = call.factor("b", b);
  call.release_gil();
  return pack(matrix, type_named(type));
}

nb::list call_quantize(Array x, Array values, Array scales) {
  Call call("quantize");
  quantize(call.input("x", x), call.destination(values), call.destination(scales));
  return call.results();
}

nb::object call_convert(Array x, Option type, Array out) {
  Call call("convert");
  const auto name = call.option<std::string_view>("dtype", type, "float32 or bfloat16");
  convert(call.input("x", x), *type_named(name), call.destination(out));
  return call.result();
}

nb::object call_softmax(Array x, Option axis, Array out) {
  Call call("softmax");
  softmax(call.input("x", x), call.option<int>("axis", axis, "the number of one axis"),
          call.destination(out));
  return call.result();
}

// With no shape, it is that of the weight, or else the last axis.
nb::object call_norm(bool rms, Array x, std::optional<nb::tuple> shape, Array weight, Array bias,
                     Option epsilon, Array out) {
  Call call(rms ? "rms_norm" : "layer_norm");
  const Tensor first = call.input("x", x);
  const Affine affine{call.optional_input("weight", weight), call.optional_input("bias", bias),
                      number(call, "eps", epsilon)};
  const Dims last_axis = first.shape().from(std::max(first.rank() - 1, 0));
  const Dims normalized = shape ? to_dims(*shape) : affine.weight ? affine.weight->shape() : last_axis;
  (rms ? rms_norm : layer_norm)(first, normalized, affine, call.destination(out));
  return call.result();
}

nb::object call_batch_norm(Array x, Array mean, Array variance, Array weight, Array bias, Option epsilon,
                           Array out) {
  Call call("batch_norm");
  const Tensor first = call.input("x", x);
  const Affine affine{call.optional_input("weight", weight), call.optional_input("bias", bias),
                      number(call, "eps", epsilon)};
  batch_norm(first, call.input("running_mean", mean), call.input("running_var", variance), affine,
             call.destination(out));
  return call.result();
}

nb::object call_max_pool(Array x, Pair size, Pair stride, Pair padding, Pair dilation, bool ceil_mode,
                         Array out) {
  Call call("max_pool2d");
  const PoolWindow window{extent(size), extent(stride), extent(padding), extent(dilation), ceil_mode};
  max_pool(call.input("x", x), window, call.destination(out));
  return call.result();
}

nb::object call_average_pool(Array x, Pair size, Pair stride, Pair padding, bool ceil_mode,
                             bool count_padding, Option divisor, Array out) {
  Call call("avg_pool2d");
  const PoolWindow window{extent(size), extent(stride), extent(padding), {1, 1}, ceil_mode};
  const AverageOptions options{count_padding, optional_number(call, "divisor_override", divisor)};
  average_pool(call.input("x", x), window, options, call.destination(out));
  return call.result();
}

nb::object call_attention(Array q, Array k, Array v, Array mask, bool causal, Option query_offset,
                          Option scale, bool grouped, Array out) {
  Call call("attention");
  const Tensor first = call.input("query", q);
  const Scoring scoring{call.optional_mask("attn_mask", mask), causal,
                        call.option<std::ptrdiff_t>("query_offset", query_offset, "a whole number"),
                        optional_number(call, "scale", scale), grouped};
  attention(first, call.input("key", k), call.input("value", v), scoring, call.destination(out));
  return call.result();
}

nb::list supported_isa_names() {
  nb::list names;
  for (const Isa isa : supported_isas()) names.append(name_of(isa));
  return names;
}

// None may be passed for any argument, so that a missing array gets a message that names it.
void bind(nb::module_& module, const char* name, auto* function, const auto&... arguments) {
  module.def(name, function, nb::arg(arguments).none()...);
}

}  // namespace

NB_MODULE(_cpu, module) {
  import_array_libraries();
  nb::set_leak_warnings(false);  // PyTorch's caches keep models, and so their packed weights, beyond the exit

  nb::class_<PackedWeights>(module, "PackedWeights",
                            "What `pack` returns. It never changes, so threads may share it.")
      .def_prop_ro("shape", [](const PackedWeights& self) { return nb::make_tuple(self.k(), self.n()); })
      .def_prop_ro("dtype", [](const PackedWeights& self) { return name_of(self.type()); })
      .def_prop_ro("isa", [](const PackedWeights& self) { return name_of(self.isa()); })
      .def_prop_ro("nbytes", &PackedWeights::size_bytes)
      .def("__copy__", [](nb::object self) { return self; })
      .def("__deepcopy__", [](nb::object self, nb::handle) { return self; })
      .def("__repr__", [](nb::handle self) {
        return nb::str("PackedWeights(shape={0.shape}, dtype={0.dtype!r}, isa={0.isa!r})").format(self);
      });

  bind(module, "matmul", call_matmul, "a", "b", "bias", "activation", "scale", "a_scales", "b_scales",
       "out_dtype", "backend", "out");
  bind(module, "linear", call_linear, "x", "weight", "bias", "activation", "out_dtype", "out");
  bind(module, "group_matmul", call_group_matmul, "rows", "activation", "out_dtype");
  bind(module, "pack", call_pack, "b", "dtype");
  bind(module, "quantize", call_quantize, "x", "values", "scales");
  bind(module, "convert", call_convert, "x", "dtype", "out");
  bind(module, "softmax", call_softmax, "x", "axis", "out");
  bind(module, "norm", call_norm, "rms", "x", "normalized_shape", "weight", "bias", "eps", "out");
  bind(module, "batch_norm", call_batch_norm, "x", "running_mean", "running_var", "weight", "bias", "eps",
       "out");
  bind(module, "max_pool", call_max_pool, "x", "kernel_size", "stride", "padding", "dilation", "ceil_mode",
       "out");
  bind(module, "average_pool", call_average_pool, "x", "kernel_size", "stride", "padding", "ceil_mode",
       "count_include_pad", "divisor_override", "out");
  bind(module, "attention", call_attention, "query", "key", "value", "attn_mask", "is_causal", "query_offset",
       "scale", "enable_gqa", "out");

  module.def("get_num_threads", num_threads, "How many threads an operator may use, the caller included.");
  module.def("set_num_threads", set_num_threads, nb::arg("count"),
             "Sets the number of threads for the whole process.");
  module.def("supported_isas", supported_isa_names,
             "The instruction sets that this CPU can run, slowest first.");
  module.def("get_isa", [] { return name_of(active_isa()); }, "The instruction set that the operators use.");
  module.def(
      "set_isa", [](std::string_view name) { set_isa(isa_named(name)); }, nb::arg("name"),
      "Chooses one of `supported_isas()` for the whole process.");
  module.def(
      "has_backend", [](std::string_view name) { return has_backend(backend_named(name)); }, nb::arg("name"),
      "Whether `matmul` can use the backend: 'native' or 'onednn'.");
}

}  // namespace tilekit::python
