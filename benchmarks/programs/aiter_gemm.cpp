// Loads a hand-written bf16 GEMM as hipBLASLt loads its own: it probes for the file, then for the kernel in each
// module, and launches with the grid in work-items and the arguments in one buffer.
#include <hip/hip_ext.h>

#include <random>
#include <string>
#include <vector>

#include "expect.h"

constexpr unsigned M = 64, N = 128, K = 1024, TILE_M = 32, TILE_N = 64, BLOCK = 256;

template <class Value>
struct alignas(16) Slot {
  Value value;
};

struct Arguments {
  Slot<void *> d, c, a, b;
  Slot<float> alpha, beta;
  Slot<unsigned> d_strides[2], c_strides[2], a_strides[2], b_strides[2], m, n, k, splits;
};

// Small whole numbers, so that every sum is exact.
std::vector<float> upload(void **device, size_t count, std::mt19937 &random) {
  std::vector<float> values(count);
  std::vector<uint16_t> narrow(count);
  for (size_t n = 0; n < count; n++) {
    values[n] = int(random() % 17) - 8;
    memcpy(&narrow[n], (char *)&values[n] + 2, 2);
  }
  GIVES(hipSuccess, hipMalloc(device, 2 * count) || hipMemcpyHtoD(*device, narrow.data(), 2 * count));
  return values;
}

// The arguments: the kernel's name, and the files that may hold it, less their endings.
int main(int argc, char **argv) {
  hipDeviceProp_t properties;
  GIVES(hipSuccess, hipGetDeviceProperties(&properties, 0));
  std::string arch(properties.gcnArchName, strcspn(properties.gcnArchName, ":"));
  hipFunction_t gemm = nullptr;
  for (int n = 2; n < argc && !gemm; n++) {
    hipModule_t module;
    std::string stem = arch + "/" + argv[n];
    GIVES(hipErrorFileNotFound, hipModuleLoad(&module, (stem + "-xnack-.co").c_str()));
    GIVES(hipSuccess, hipModuleLoad(&module, (stem + ".co").c_str()));
    GIVES(n + 1 < argc ? hipErrorNotFound : hipSuccess, hipModuleGetFunction(&gemm, module, argv[1]));
  }

  std::mt19937 random;
  Arguments packed = {.alpha = 1, .c_strides = {4 * N}, .a_strides = {2 * K}, .b_strides = {2 * K},
                      .m = M,     .n = N,               .k = K,               .splits = 1};
  auto a = upload(&packed.a.value, M * K, random), b = upload(&packed.b.value, N * K, random);
  std::vector<float> d(M * N);
  size_t size = sizeof packed;
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  hipStream_t stream;
  GIVES(hipSuccess, hipStreamCreate(&stream) || hipMalloc(&packed.d.value, 4 * M * N));
  GIVES(hipSuccess, hipMemsetAsync(packed.d.value, 0, 4 * M * N, stream));
  GIVES(hipSuccess, hipExtModuleLaunchKernel(gemm, N / TILE_N * BLOCK, M / TILE_M, 1, BLOCK, 1, 1, 0, stream, nullptr, extra));
  GIVES(hipSuccess, hipMemcpyDtoHAsync(d.data(), packed.d.value, 4 * M * N, stream) || hipStreamSynchronize(stream));
  for (unsigned row = 0; row < M; row++)
    for (unsigned column = 0; column < N; column++) {
      float sum = 0;
      for (unsigned n = 0; n < K; n++) sum += a[row * K + n] * b[column * K + n];
      EXPECT(d[row * N + column] == sum);
    }
}
