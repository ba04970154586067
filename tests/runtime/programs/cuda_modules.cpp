#include <cuda.h>
#include <cuda_runtime_api.h>

#include "expect.h"

int main(int argc, char **argv) {
  CUcontext context;
  CUmodule module;
  CUfunction function;
  GIVES(CUDA_SUCCESS, cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
  GIVES(CUDA_ERROR_FILE_NOT_FOUND, cuModuleLoad(&module, "absent.ptx"));
  GIVES(CUDA_SUCCESS, cuModuleLoad(&module, argv[1]));
  GIVES(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&function, module, "count_down"));
  GIVES(cudaSuccess, cudaGetLastError());
  const char *name;
  GIVES(CUDA_SUCCESS, cuGetErrorName(CUDA_ERROR_NOT_FOUND, &name) || strcmp(name, "CUDA_ERROR_NOT_FOUND"));

  cudaDeviceProp properties;
  int shared;
  GIVES(cudaSuccess, cudaGetDeviceProperties(&properties, 0));
  GIVES(CUDA_SUCCESS, cuDeviceGetAttribute(&shared, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0));
  EXPECT(shared == properties.sharedMemPerBlockOptin);
  printf("%s %d.%d %d %d\n", properties.name, properties.major, properties.minor, properties.multiProcessorCount, shared);

  decltype(&cuMemAlloc) allocate;
  CUdeviceptr x;
  int back[128];
  GIVES(CUDA_SUCCESS, cuGetProcAddress("cuMemAlloc", (void **)&allocate, 12000, 0, nullptr) || allocate(&x, sizeof back));
  for (short step = 1; step <= 3; step++) {
    if (step > 1) GIVES(CUDA_SUCCESS, cuModuleUnload(module) || cuModuleLoadData(&module, contents(argv[step - 1])));
    void *arguments[] = {&x, &step};
    GIVES(CUDA_SUCCESS, cuModuleGetFunction(&function, module, "count_up"));
    GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(function, 2, 1, 1, 64, 1, 1, 60000, 0, arguments, nullptr));
    GIVES(CUDA_SUCCESS, cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000));
    GIVES(CUDA_SUCCESS, cuLaunchKernel(function, 2, 1, 1, 64, 1, 1, 60000, 0, arguments, nullptr));
    GIVES(cudaSuccess, cudaMemcpy(back, (void *)x, sizeof back, cudaMemcpyDeviceToHost));
    EXPECT(back[127] == 3 + 127 * step);
  }

  CUDA_MEMCPY2D copy = {};
  copy.srcMemoryType = CU_MEMORYTYPE_DEVICE, copy.srcDevice = x, copy.srcPitch = 64, copy.srcXInBytes = 4;
  copy.dstMemoryType = CU_MEMORYTYPE_HOST, copy.dstHost = back, copy.dstPitch = 4, copy.WidthInBytes = 4, copy.Height = 3;
  GIVES(CUDA_SUCCESS, cuMemsetD16(x + 68, 1, 2) || cuMemcpy2D(&copy) || cuMemFree(x));
  EXPECT(back[0] == 6 && back[1] == 0x10001 && back[2] == 102);
}
