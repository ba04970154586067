// tilekit._gpu: the launches, and DLPack in both directions. gpu.py checks the shapes and the types.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "tilekit/gpu.h"

namespace nb = nanobind;

namespace tilekit::gpu {
namespace {

// Keeps an array's memory alive, and says where it is.
struct Memory {
  nb::ndarray<nb::ro> array;

  template <class T>
  T* data() const {
    return array.is_valid() ? static_cast<T*>(const_cast<void*>(array.data())) : nullptr;
  }
};

// The elements of a Memory as the rows of a matrix.
struct Rows {
  Memory memory;
  int64_t rows, columns, stride;

  template <class T>
  Matrix<T> as() const {
    return {memory.data<T>(), rows, columns, stride};
  }
};

Memory import_memory(nb::handle array, bool written) {
  if (!written) return {nb::cast<nb::ndarray<nb::ro>>(array, /*convert=*/false)};
  return {nb::ndarray<nb::ro>(nb::cast<nb::ndarray<>>(array, /*convert=*/false))};
}

template <class In, class Out>
void multiply(int step, const Rows& a, const Rows& b, const Rows& c) {
  gemm(static_cast<Step>(step), a.as<const In>(), b.as<const In>(), c.as<Out>());
}

void bind_memory(nb::module_& module) {
  using Sizes = std::vector<int64_t>;
  nb::class_<Memory>(module, "Memory")
      .def(nb::init<>())
      .def_static("of", import_memory)
      .def_prop_ro(
          "type",
          [](const Memory& self) { return nb::make_tuple(self.array.dtype().code, self.array.dtype().bits); })
      .def_prop_ro("shape",
                   [](const Memory& self) {
                     return Sizes(self.array.shape_ptr(), self.array.shape_ptr() + self.array.ndim());
                   })
      .def_prop_ro("strides", [](const Memory& self) {
        return Sizes(self.array.stride_ptr(), self.array.stride_ptr() + self.array.ndim());
      });

  nb::class_<Rows>(module, "Rows").def(nb::init<Memory, int64_t, int64_t, int64_t>());

  using HostBytes = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  using ConstHostBytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::class_<Buffer>(module, "Buffer")
      .def(nb::init<std::size_t>())
      .def("upload", [](Buffer& self, const ConstHostBytes& host) { self.upload(host.data()); })
      .def("download", [](const Buffer& self, const HostBytes& host) { self.download(host.data()); })
      .def("view", [](Buffer& self, const std::vector<std::size_t>& shape, std::uint8_t code,
                      std::uint8_t bits, int device) {
        return nb::ndarray<nb::array_api>(self.data(), shape.size(), shape.data(), nb::find(self), nullptr,
                                          {code, bits, 1}, device);
      });
}

}  // namespace

NB_MODULE(_gpu, module) {
  bind_memory(module);
  module.def("backend", backend);
  module.def("synchronize", [] { synchronize(); }, nb::call_guard<nb::gil_scoped_release>());

  module.def("gemm_float32", multiply<float, float>);
  module.def("gemm_float16", multiply<Half, float>);
  module.def("gemm_int8", multiply<int8_t, int32_t>);

  module.def("activate", [](int activation, const Memory& x, const Memory& out) {
    activate(static_cast<Activation>(activation), x.data<float>(), out.data<float>(), x.array.size());
  });
  module.def("add", [](const Memory& x, const Memory& y, const Memory& out) {
    add(x.data<float>(), y.data<float>(), out.data<float>(), x.array.size());
  });
  module.def("transpose",
             [](const Rows& x, const Rows& out) { transpose(x.as<const float>(), out.as<float>()); });

  module.def("sum", [](const Memory& x, const Memory& out) {
    sum(x.data<float>(), x.array.size(), out.data<float>());
  });
  module.def("max", [](const Memory& x, const Memory& out) {
    max(x.data<float>(), x.array.size(), out.data<float>());
  });
  module.def("softmax",
             [](const Rows& x, const Rows& out) { softmax(x.as<const float>(), out.as<float>()); });
  module.def("layer_norm", [](const Rows& x, const Memory& weight, const Memory& bias, const Rows& out,
                              float epsilon) {
    layer_norm(x.as<const float>(), weight.data<float>(), bias.data<float>(), out.as<float>(), epsilon);
  });
  module.def("rms_norm", [](const Rows& x, const Memory& weight, const Rows& out, float epsilon) {
    rms_norm(x.as<const float>(), weight.data<float>(), out.as<float>(), epsilon);
  });
}

}  // namespace tilekit::gpu
