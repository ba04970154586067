#include <hip/hip_runtime_api.h>

#include <initializer_list>

#include "expect.h"

// As hip_ext.h has it, with C++ linkage in HIP 5.
hipError_t hipExtModuleLaunchKernel(hipFunction_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, size_t,
                                    hipStream_t, void **, void **, hipEvent_t, hipEvent_t, uint32_t);

int main(int argc, char **argv) {
  hipModule_t module;
  hipFunction_t function;
  hipDeviceProp_t properties;
  GIVES(hipSuccess, hipGetDeviceProperties(&properties, 0));
  GIVES(hipErrorFileNotFound, hipModuleLoad(&module, "absent.co"));
  GIVES(hipErrorNoBinaryForGpu, hipModuleLoad(&module, "wrong.co"));
  GIVES(hipErrorInvalidImage, hipModuleLoad(&module, "broken.co"));
  GIVES(hipErrorInvalidImage, hipModuleLoadData(&module, "nonsense"));
  GIVES(hipSuccess, hipModuleLoad(&module, "right.co"));
  GIVES(hipErrorNotFound, hipModuleGetFunction(&function, module, "count_down"));
  GIVES(hipSuccess, hipModuleGetFunction(&function, module, "count_up"));

  struct {
    int *x;
    short step;
  } packed = {nullptr, 2};
  size_t size = sizeof packed, offset_size;
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  void *arguments[] = {&packed.x, &packed.step}, *offset;
  int x[100], seven = 7;
  float time;
  hipEvent_t start, stop;
  GIVES(hipSuccess, hipEventCreate(&start) || hipEventCreate(&stop) || hipMalloc(&packed.x, sizeof x));
  GIVES(hipSuccess, hipExtModuleLaunchKernel(function, 100, 1, 1, 64, 1, 1, 0, 0, nullptr, extra, start, stop, 0));
  GIVES(hipSuccess, hipMemcpyDtoH(x, packed.x, sizeof x) || hipEventElapsedTime(&time, start, stop));
  EXPECT(x[0] == 3 && x[99] == 201);
  GIVES(hipErrorInvalidValue, hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, 0, arguments, extra));
  GIVES(hipSuccess, hipModuleGetGlobal(&offset, &offset_size, module, "offset") || hipMemcpyHtoD(offset, &seven, 4));
  GIVES(hipSuccess, hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, 0, arguments, nullptr));
  GIVES(hipSuccess, hipMemcpyDtoH(x, packed.x, sizeof x) || hipModuleUnload(module));
  EXPECT(x[63] == 133 && x[64] == 131 && offset_size == 4);
  GIVES(hipErrorInvalidHandle, hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, 0, arguments, nullptr));

  for (const char *path : {(const char *)argv[1], "right.co"}) {
    packed.step++;
    GIVES(hipSuccess, hipModuleLoadData(&module, contents(path)) || hipModuleGetFunction(&function, module, "count_up"));
    GIVES(hipSuccess, hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, 0, nullptr, extra));
    GIVES(hipSuccess, hipMemcpyDtoH(x, packed.x, sizeof x));
    EXPECT(x[1] == 3 + packed.step);
  }
}
