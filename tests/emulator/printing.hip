// printf and assert as HIP's headers and ROCm's device library implement them.
#include <hip/hip_runtime.h>

#include <cassert>

#define KERNEL extern "C" __global__ void

KERNEL each_kind(int *result, const char *text, int number, float real) {
  *result = printf("%d|%5.2f|%s|%c|%lld|%#x|%-6s|%*hd|%p|%%|é\n", number, real, text, 'A' + 1, 1ll << 40, 255u, "abc", 4,
                   (short)number, (void *)0x1234);
}

KERNEL own_format(const char *format, int number) { printf(format, number, 0.5); }

KERNEL odd_threads() {
  const char *text = threadIdx.x % 3 ? "short" : "a text that is too long for one packet of seven words, and takes two";
  if (threadIdx.x % 2) printf("%d %d %s\n", blockIdx.x, threadIdx.x, text);
}

KERNEL race_across_printf(int *out) {
  if (blockIdx.x == 0) out[0] = 1;
  printf("here\n");
  if (blockIdx.x == 1) out[1] = out[0];
}

KERNEL check(const int *values) { assert(values[blockIdx.x * blockDim.x + threadIdx.x] >= 0); }

typedef long Answer __attribute__((ext_vector_type(2)));
extern "C" __device__ Answer __ockl_call_host_function(long, long, long, long, long, long, long, long);
KERNEL call_function() { __ockl_call_host_function(0, 0, 0, 0, 0, 0, 0, 0); }
