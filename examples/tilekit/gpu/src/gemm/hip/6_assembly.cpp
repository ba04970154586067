// Loads and launches the kernel of 6_assembly.s. The build assembles that for each type and architecture.
#include <map>
#include <mutex>
#include <type_traits>

#include "gemm/steps.h"
#include "host/vendor.h"

// The bundles lie where the compiler puts its own, so that tools which read GPU code find them too.
asm(R"(
    .pushsection .hip_fatbin, "a"
    .irp type, fp16, int8
        .p2align 12
        .globl tilekit_assembly_\type
        .hidden tilekit_assembly_\type
        tilekit_assembly_\type: .incbin "6_assembly.\type\().hipfb"
    .endr
    .popsection
)");
extern "C" const char tilekit_assembly_fp16[], tilekit_assembly_int8[];

namespace tilekit::gpu {
namespace {

constexpr int kTile = 128, kThreads = 256;

// A module belongs to one device. It is loaded on first use, and stays until the program ends.
template <class T>
hipFunction_t kernel_for_this_device() {
  static std::mutex mutex;
  static std::map<int, hipFunction_t> kernels;

  int device = 0;
  CHECKED(GetDevice, &device);
  const std::lock_guard lock(mutex);
  hipFunction_t& kernel = kernels[device];
  if (kernel == nullptr) {
    hipModule_t module = nullptr;
    CHECKED(ModuleLoadData, &module, std::is_same_v<T, Half> ? tilekit_assembly_fp16 : tilekit_assembly_int8);
    CHECKED(ModuleGetFunction, &kernel, module, "gemm_assembly");
  }
  return kernel;
}

}  // namespace

template <class T>
void launch_assembly(const Gemm<T>& gemm) {
  auto [a, b, c, shape, stream] = gemm;
  void* arguments[] = {&a, &b, &c, &shape};
  const Extent grid = gemm.grid(kTile);
  CHECKED(ModuleLaunchKernel, kernel_for_this_device<T>(), grid.x, grid.y, 1, kThreads, 1, 1, 0,
          native(stream), arguments, nullptr);
}

template void launch_assembly(const Gemm<Half>&);
template void launch_assembly(const Gemm<int8_t>&);

}  // namespace tilekit::gpu
