// oneDNN's two interfaces for a matmul, for ctypes. Whatever can be prepared is prepared before the timing.
#include <dnnl.hpp>
#include <functional>
#include <string_view>

namespace {

using dnnl::memory;

const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
using Call = std::function<void()>;

struct Product {
  memory::data_type a_type, b_type, c_type;
  memory::dim m, n, k;
  bool transposed, packed;
  void *a, *b, *c;
};

memory::data_type type_named(std::string_view name) {
  using enum memory::data_type;
  return name == "float32"    ? f32
         : name == "bfloat16" ? bf16
         : name == "int8"     ? s8
         : name == "uint8"    ? u8
                              : s32;
}

Call primitive(const Product& x) {
  constexpr auto ab = memory::format_tag::ab, ba = memory::format_tag::ba, any = memory::format_tag::any;
  const memory a({{x.m, x.k}, x.a_type, ab}, engine, x.a), c({{x.m, x.n}, x.c_type, ab}, engine, x.c);
  memory b({{x.k, x.n}, x.b_type, x.transposed ? ba : ab}, engine, x.b);
  const memory::desc weights = x.packed ? memory::desc({x.k, x.n}, x.b_type, any) : b.get_desc();
  const dnnl::matmul::primitive_desc plan(engine, a.get_desc(), weights, c.get_desc(), {},
                                          /*allow_empty=*/true);
  if (!plan || std::string_view(plan.impl_info_str()).starts_with("ref")) return {};  // only a scalar loop

  dnnl::stream stream(engine);
  if (x.packed) {
    memory packed(plan.weights_desc(), engine);
    dnnl::reorder(b, packed).execute(stream, b, packed);
    b = packed;
  }
  const std::unordered_map<int, memory> operands = {
      {DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}};
  return [=, matmul = dnnl::matmul(plan)]() mutable {
    matmul.execute(stream, operands);
    stream.wait();
  };
}

Call gemm(const Product& x) {
  using enum memory::data_type;
  const char layout = x.transposed ? 'T' : 'N';
  const memory::dim ldb = x.transposed ? x.k : x.n;
  if (x.a_type == f32) {
    const auto *a = static_cast<float*>(x.a), *b = static_cast<float*>(x.b);
    return
        [=] { dnnl::sgemm('N', layout, x.m, x.n, x.k, 1, a, x.k, b, ldb, 0, static_cast<float*>(x.c), x.n); };
  }
  const auto integers = [=](auto function, const auto* a) {
    const std::int32_t offset = 0;
    function('N', layout, 'F', x.m, x.n, x.k, 1, a, x.k, 0, static_cast<std::int8_t*>(x.b), ldb, 0, 0,
             static_cast<std::int32_t*>(x.c), x.n, &offset);
  };
  if (x.a_type == u8) return [=] { integers(dnnl::gemm_u8s8s32, static_cast<std::uint8_t*>(x.a)); };
  if (x.a_type == s8) return [=] { integers(dnnl::gemm_s8s8s32, static_cast<std::int8_t*>(x.a)); };
  return {};
}

}  // namespace

// Returns null if that interface has no optimised kernel for the product on this CPU.
extern "C" Call* prepare(bool as_primitive, const char* a_type, const char* b_type, const char* c_type, int m,
                         int n, int k, bool transposed, bool packed, void* a, void* b, void* c) {
  const Product product = {
      type_named(a_type), type_named(b_type), type_named(c_type), m, n, k, transposed, packed, a, b, c};
  const Call call = as_primitive ? primitive(product) : gemm(product);
  return call ? new Call(call) : nullptr;
}

extern "C" void run(Call* call) { (*call)(); }
extern "C" void release(Call* call) { delete call; }
