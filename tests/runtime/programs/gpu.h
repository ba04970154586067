// Lets one source be built by clang for HIP and by nvcc for CUDA.
#pragma once
#include "expect.h"

#ifdef __HIP__
#define GPU(name) hip##name
#define EITHER(hip, cuda) hip
#else
#define GPU(name) cuda##name
#define EITHER(hip, cuda) cuda
#endif

#define OK(call) GIVES(0, GPU(call))

constexpr int N = 256;
constexpr size_t BYTES = N * sizeof(int);
constexpr auto TO_DEVICE = GPU(MemcpyHostToDevice), TO_HOST = GPU(MemcpyDeviceToHost);
constexpr auto ON_DEVICE = GPU(MemcpyDeviceToDevice);
using Stream = GPU(Stream_t);
using Event = GPU(Event_t);

__global__ void fill(int *x, int first) { x[blockIdx.x * blockDim.x + threadIdx.x] = first + blockIdx.x * blockDim.x + threadIdx.x; }
__global__ void twice(int *to, const int *from) { to[threadIdx.x] = 2 * from[threadIdx.x]; }

inline int *on_device() {
  int *x;
  OK(Malloc(&x, BYTES));
  return x;
}

inline int *pinned() {
  int *x;
  OK(HostAlloc((void **)&x, BYTES, 0));
  return x;
}

inline Stream new_stream(unsigned flags = 0) {
  Stream stream;
  OK(StreamCreateWithFlags(&stream, flags));
  return stream;
}

inline Event recorded(Stream stream) {
  Event event;
  OK(EventCreate(&event));
  OK(EventRecord(event, stream));
  return event;
}

inline int fetch(const int *x) {
  int value;
  OK(Memcpy(&value, x, sizeof value, TO_HOST));
  return value;
}

struct Case {
  const char *name;
  void (*run)();
};

// Runs the cases that the arguments name.
template <int COUNT>
int run_cases(const Case (&cases)[COUNT], int argc, char **argv) {
  for (int n = 1; n < argc; n++) {
    const Case *found = cases;
    while (found < cases + COUNT && strcmp(found->name, argv[n])) found++;
    EXPECT(found < cases + COUNT);
    found->run();
  }
  return 0;
}
#define CASE(name) {#name, name}
