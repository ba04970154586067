// Ordinary uses of the runtime. Each case checks its own results.
#include <sys/wait.h>
#include <unistd.h>

#include <mutex>
#include <thread>
#include <vector>

#include "gpu.h"

#if defined(__HIP__) && !defined(__managed__)
#define __managed__ __attribute__((managed))
#endif

__device__ int counter = 5;
__constant__ int table[4] = {1, 2, 3, 4};
__managed__ int total = 100;

struct Mixed {
  char small;
  double wide;
  short last;
};

__global__ void look_up(int *x) {
  x[threadIdx.x] = table[threadIdx.x % 4];
  atomicAdd(&counter, 1);
}
__global__ void count() { atomicAdd(&total, 1); }
__global__ void unpack(char a, Mixed b, short c, long long d, long long *sum) { *sum = a + b.small + b.wide + b.last + c + d; }
__global__ void shape(unsigned *x) {
  if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z) return;
  x[0] = gridDim.x, x[1] = gridDim.y, x[2] = gridDim.z, x[3] = blockDim.x, x[4] = blockDim.y, x[5] = blockDim.z;
}
__global__ void reverse(int *x) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

void properties() {
  int devices, value, version;
  EITHER(hipDeviceProp_t, cudaDeviceProp) p;
  OK(GetDeviceCount(&devices));
  OK(GetDeviceProperties(&p, 0));
  OK(RuntimeGetVersion(&version));
  OK(DeviceGetAttribute(&value, EITHER(hipDeviceAttributeMultiprocessorCount, cudaDevAttrMultiProcessorCount), 0));
  EXPECT(devices == 1 && value == p.multiProcessorCount && p.maxThreadsDim[1] == 1024 && p.managedMemory);
  OK(DeviceGetAttribute(&value, EITHER(hipDeviceAttributeMaxSharedMemoryPerBlock, cudaDevAttrMaxSharedMemoryPerBlock), 0));
  EXPECT(value == p.sharedMemPerBlock);
  printf("%s|%d.%d|%d|%d|%d|%s|%d\n", p.name, p.major, p.minor, p.warpSize, p.multiProcessorCount, value,
         EITHER(p.gcnArchName, ""), version / EITHER(10000000, 1000));
}

void launches() {
  int *x = on_device();
  fill<<<4, 64>>>(x, 10);
  reverse<<<1, N, BYTES>>>(x);
  EXPECT(fetch(x) == 265 && fetch(x + N - 1) == 10);
  unsigned sizes[6], expected[6] = {2, 3, 4, 5, 6, 7};
  shape<<<dim3(2, 3, 4), dim3(5, 6, 7)>>>((unsigned *)x);
  OK(Memcpy(sizes, x, sizeof sizes, TO_HOST));
  EXPECT(!memcmp(sizes, expected, sizeof sizes));
  unpack<<<1, 1>>>(1, {20, 300, 4000}, -5, 60000, (long long *)x);
  EXPECT(fetch(x) == 64316);
  int first = 77;
  void *arguments[] = {&x, &first};
  OK(LaunchKernel((void *)fill, 1, 8, arguments, 0, 0));
  EXPECT(fetch(x + 7) == 84);
  OK(Free(x));
}

// One configuration serves two kernels, whose arguments differ.
void configured() {
#ifndef __HIP__
  int *x = on_device();
  cudaLaunchConfig_t configuration = {1, N};
  OK(LaunchKernelEx(&configuration, fill, x, 3));
  OK(LaunchKernelEx(&configuration, twice, x, x));
  EXPECT(fetch(x + 1) == 8);
#endif
}

void host_memory() {
  int *managed, *locked = pinned(), *alias;
  OK(MallocManaged((void **)&managed, BYTES));
  for (int n = 0; n < N; n++) locked[n] = n;
  twice<<<1, N>>>(managed, locked);
  OK(DeviceSynchronize());
  EXPECT(managed[9] == 18);
  std::vector<int> own(N + 3, 1);
  OK(HostRegister(&own[3], BYTES, 0));
  OK(HostGetDevicePointer((void **)&alias, &own[3], 0));
  own[4] = 21;
  twice<<<1, N>>>(alias, alias);
  OK(DeviceSynchronize());
  EXPECT(own[2] == 1 && own[3] == 2 && own[4] == 42 && fetch(alias + 1) == 42);
  GIVES(712, GPU(HostRegister)(&own[4], 4, 0));
  OK(HostUnregister(&own[3]));
  GIVES(713, GPU(HostUnregister)(&own[3]));
  EITHER(hipPointerAttribute_t, cudaPointerAttributes) about;
  OK(PointerGetAttributes(&about, locked + 1));
  EXPECT(about.hostPointer == locked + 1);
  OK(PointerGetAttributes(&about, alias = on_device()));
  EXPECT(about.devicePointer == alias && !about.hostPointer);
  OK(Free(managed));
  OK(FreeHost(locked));
}

void pitched() {
  char *plane, rows[3][10], back[3][16] = {};
  size_t pitch;
  for (int n = 0; n < 30; n++) rows[n / 10][n % 10] = n;
  OK(MallocPitch((void **)&plane, &pitch, 10, 3));
  OK(Memcpy2D(plane, pitch, rows, 10, 10, 3, TO_DEVICE));
  OK(Memset2D(plane + pitch + 2, pitch, 99, 3, 2));
  OK(Memcpy2DAsync(back, 16, plane, pitch, 10, 3, TO_HOST, 0));
  OK(StreamSynchronize(0));
  EXPECT(pitch >= 256 && back[0][9] == 9 && !back[0][10] && back[1][1] == 11 && back[2][4] == 99 && back[2][5] == 25);
  GIVES(12, GPU(Memcpy2D)(plane, pitch, rows, 9, 10, 3, TO_DEVICE));

  GPU(PitchedPtr) block;
  char cube[2][3][4];
  OK(Malloc3D(&block, {4, 3, 2}));
  OK(Memset3D(block, 7, {4, 3, 2}));
  OK(Memset((char *)block.ptr + 4 * block.pitch + 1, 8, 1));
  GPU(Memcpy3DParms) copy = {};
  copy.srcPtr = block, copy.dstPtr = {cube, 4, 4, 3}, copy.extent = {4, 3, 2}, copy.kind = TO_HOST;
  OK(Memcpy3D(&copy));
  EXPECT(cube[0][0][0] == 7 && cube[1][1][1] == 8 && cube[1][2][3] == 7);
  launches();
}

void large() {
  std::vector<int> sent(3 << 20), back(sent.size());
  for (size_t n = 0; n < sent.size(); n++) sent[n] = n;
  int *a, *b;
  size_t before, after, all;
  OK(MemGetInfo(&before, &all));
  OK(Malloc(&a, size_t(10) << 30));
  OK(MemGetInfo(&after, &all));
  OK(MallocAsync((void **)&b, 4 * sent.size(), 0));
  OK(Memcpy(a, sent.data(), 4 * sent.size(), TO_DEVICE));
  OK(Memcpy(b, a, 4 * sent.size(), GPU(MemcpyDefault)));
  OK(Memcpy(back.data(), b, 4 * sent.size(), TO_HOST));
  OK(FreeAsync(b, 0));
  EXPECT(sent == back && before - after == size_t(10) << 30);
  launches();
}

void symbols() {
  int *x = on_device(), *address, nine = 9, value;
  size_t size;
  OK(MemcpyToSymbol(table, &nine, 4, 8));
  look_up<<<1, 64>>>(x);
  OK(MemcpyFromSymbol(&value, counter, 4));
  OK(GetSymbolAddress((void **)&address, table));
  OK(GetSymbolSize(&size, table));
  EXPECT(value == 69 && fetch(x + 1) == 2 && fetch(x + 2) == 9 && fetch(address + 3) == 4 && size == 16);
  GIVES(1, GPU(MemcpyToSymbol)(table, &nine, 4, 16));
  GIVES(13, GPU(GetSymbolSize)(&size, (const void *)&nine));
  total += 1;
  count<<<2, 64>>>();
  OK(DeviceSynchronize());
  EXPECT(total == 229);
}

void events() {
  Stream stream = new_stream();
  Event start = recorded(stream), untimed;
  int *x = on_device();
  fill<<<1, N, 0, stream>>>(x, 0);
  Event stop = recorded(stream);
  OK(EventSynchronize(stop));
  float time = 0;
  OK(EventElapsedTime(&time, start, stop));
  EXPECT(time > 0);
  OK(EventCreateWithFlags(&untimed, GPU(EventDisableTiming)));
  OK(EventRecord(untimed, stream));
  GIVES(400, GPU(EventElapsedTime)(&time, start, untimed));

  static std::mutex lock;
  bool has_run = false;
  lock.lock();
  OK(StreamAddCallback(stream, [](Stream, GPU(Error_t), void *flag) { std::lock_guard held(lock); *(bool *)flag = true; }, &has_run, 0));
  lock.unlock();
  OK(StreamSynchronize(stream));
  EXPECT(has_run);
  OK(StreamDestroy(stream));
  GIVES(400, GPU(StreamSynchronize)(stream));
}

void occupancy() {
  int blocks, grid, block;
  GPU(FuncAttributes) about;
  OK(FuncGetAttributes(&about, (const void *)reverse));
  EXPECT(about.maxThreadsPerBlock == 1024 && about.numRegs > 0);
  OK(OccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 256, 0));
  EXPECT(blocks == 8);
  OK(OccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 64, 32 << 10));
  EXPECT(blocks == EITHER(2, 6));
  OK(OccupancyMaxPotentialBlockSize(&grid, &block, reverse, 0, 0));
  EXPECT(block == 1024 && grid == 2 * EITHER(304, 132));
  launches();
}

void errors() {
  int *x = on_device(), value;
  void *huge;
  GIVES(2, GPU(Malloc)(&huge, size_t(1) << 50));
  GIVES(2, GPU(PeekAtLastError)());
  GIVES(2, GPU(GetLastError)());
  OK(GetLastError());
  fill<<<1, 2048>>>(x, 0);
  GIVES(9, GPU(GetLastError)());
  fill<<<0, 1>>>(x, 0);
  GIVES(9, GPU(GetLastError)());
  reverse<<<1, 1, 100 << 10>>>(x);
  GIVES(1, GPU(GetLastError)());
  GIVES(101, GPU(SetDevice)(1));
  GIVES(1, GPU(Free)(&value));
  GIVES(1, GPU(Malloc)((void **)nullptr, 4));
  GIVES(21, GPU(Memcpy)(x, &value, 4, GPU(MemcpyKind)(7)));
  EXPECT(!strcmp(GPU(GetErrorName)(GPU(ErrorInvalidValue)), EITHER("hipErrorInvalidValue", "cudaErrorInvalidValue")));
  puts(GPU(GetErrorString)(GPU(ErrorInvalidValue)));
  std::thread([] { OK(GetLastError()); }).join();
  launches();
}

void threads() {
  std::vector<std::thread> all;
  for (int n = 0; n < 4; n++)
    all.emplace_back([n] {
      int *x = on_device(), value;
      Stream stream = new_stream(GPU(StreamNonBlocking));
      for (int round = 0; round < 20; round++) {
        fill<<<1, N, 0, stream>>>(x, 1000 * n + round);
        OK(MemcpyAsync(&value, x + 1, 4, TO_HOST, stream));
        OK(StreamSynchronize(stream));
        EXPECT(value == 1000 * n + round + 1);
      }
    });
  for (auto &each : all) each.join();
}

void forks() {
  for (int round = 0; round < 2; round++) {
    int status;
    if (!fork()) launches(), _exit(0);
    launches();
    EXPECT(wait(&status) > 0 && !status);
  }
}

void reset() {
  int *x = on_device(), value;
  look_up<<<1, 64>>>(x);
  OK(DeviceReset());
  OK(MemcpyFromSymbol(&value, counter, 4));
  EXPECT(value == 5);
  launches();
}

const Case cases[] = {CASE(properties), CASE(launches), CASE(host_memory), CASE(pitched), CASE(large), CASE(symbols),
                      CASE(events),     CASE(occupancy), CASE(errors),     CASE(threads), CASE(forks), CASE(reset),
                      CASE(configured)};
int main(int argc, char **argv) { return run_cases(cases, argc, argv); }
