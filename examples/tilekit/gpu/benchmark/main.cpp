// Times every step of the ladder beside its peers, on square matrices, and writes a table in Markdown.
//
//   tilekit_gpu_benchmark FILE [SIZE]
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <random>
#include <sstream>
#include <vector>

#include "host/vendor.h"
#include "peers.h"
#include "tilekit/gpu.h"

namespace tilekit::gpu {
namespace {

#ifdef __HIP_PLATFORM_AMD__
using DeviceProperties = hipDeviceProp_t;
constexpr const char* kBlas = "hipBLAS";
#else
using DeviceProperties = cudaDeviceProp;
constexpr const char* kBlas = "cuBLAS";
#endif

std::string device_name() {
  int device = 0;
  DeviceProperties properties{};
  CHECKED(GetDevice, &device);
  CHECKED(GetDeviceProperties, &properties, device);
  return properties.name;
}

// The median of several rounds. Each is several calls long, which hides the latency of a launch.
double seconds_for(const std::function<void()>& call) {
  constexpr int kRounds = 7, kCalls = 5;
  VENDOR(Event_t) start, stop;
  CHECKED(EventCreate, &start);
  CHECKED(EventCreate, &stop);
  std::vector<float> milliseconds(kRounds);
  for (float& round : milliseconds) {
    CHECKED(EventRecord, start, nullptr);
    for (int i = 0; i < kCalls; ++i) call();
    CHECKED(EventRecord, stop, nullptr);
    CHECKED(EventSynchronize, stop);
    CHECKED(EventElapsedTime, &round, start, stop);
  }
  CHECKED(EventDestroy, start);
  CHECKED(EventDestroy, stop);
  std::ranges::sort(milliseconds);
  return milliseconds[kRounds / 2] / 1e3 / kCalls;
}

// Small whole numbers, whose sums are exact in any order. So all contenders must agree to the bit.
template <class T>
Buffer random_matrix(int size, const std::vector<T>& values, unsigned seed) {
  std::minstd_rand engine(seed);
  std::vector<T> items(size_t(size) * size);
  for (T& item : items) item = values[engine() % values.size()];
  Buffer buffer(items.size() * sizeof(T));
  buffer.upload(items.data());
  return buffer;
}

struct Contender {
  std::string name;
  std::function<void()> call;
};

template <class T>
std::vector<Contender> contenders(const Gemm<T>& it, int first_step, int last_step) {
  std::vector<Contender> all;
#ifdef TILEKIT_HAS_BLAS
  all.push_back({kBlas, [=] { vendor_blas(it); }});
#endif
#ifdef TILEKIT_HAS_CUTLASS
  all.push_back({"CUTLASS", [=] { cutlass_gemm(it); }});
#endif
  for (int step = first_step; step <= last_step; ++step) {
    const int size = it.shape.m;
    all.push_back({"Step " + std::to_string(step),
                   [=] { gemm(Step{step}, {it.a, size, size}, {it.b, size, size}, {it.c, size, size}); }});
  }
  return all;
}

template <class T>
void measure(std::ostream& table, const char* type, int size, int first_step, int last_step,
             const std::vector<T>& values) {
  const Buffer a = random_matrix(size, values, 1), b = random_matrix(size, values, 2);
  const Buffer c(size_t(size) * size * sizeof(Sum<T>));
  const Gemm<T> problem{
      a.data<T>(), b.data<T>(), c.data<Sum<T>>(), {size, size, size, size, size, size}, nullptr};

  std::vector<Sum<T>> expected, result(size_t(size) * size);
  double blas_seconds = 0;
  for (const auto& [name, call] : contenders(problem, first_step, last_step)) {
    CHECKED(Memset, c.data(), 0xff, c.bytes());
    call();
    c.download(result.data());
    if (expected.empty()) expected = result;
    if (result != expected) throw std::runtime_error(name + " disagrees with the first contender on " + type);

    const double seconds = seconds_for(call);
    if (name == kBlas) blas_seconds = seconds;
    table << "| " << type << " | " << name << " | " << seconds * 1e3 << " | "
          << 2e-12 * size * size * size / seconds << " | "
          << (blas_seconds > 0 ? std::to_string(int(100 * blas_seconds / seconds)) + "%" : "not measured")
          << " |\n";
  }
}

std::string results(int size) {
  std::ostringstream table;
  table << std::fixed << std::setprecision(3) << device_name() << ", m = n = k = " << size << "\n\n"
        << "| Type | Kernel | ms | Tera-operations a second | Speed beside " << kBlas
        << " |\n|---|---|---|---|---|\n";
  measure<float>(table, "fp32", size, 1, 4, {-3, -2, -1, 1, 2, 3});
  measure<Half>(table, "fp16", size, 5, 7,
                {{0xc200}, {0xc000}, {0xbc00}, {0x3c00}, {0x4000}, {0x4200}});  // the same
  measure<int8_t>(table, "INT8", size, 1, 7, {-3, -2, -1, 1, 2, 3});
  return table.str();
}

}  // namespace
}  // namespace tilekit::gpu

int main(int count, char** arguments) try {
  const int size = count == 2 ? 4096 : count == 3 ? std::atoi(arguments[2]) : 0;
  if (size <= 0) throw std::invalid_argument("usage: tilekit_gpu_benchmark FILE [SIZE]");
  const std::string table = tilekit::gpu::results(size);
  std::cout << table;
  if (!(std::ofstream(arguments[1]) << table << std::flush)) {
    throw std::runtime_error(std::string("could not write ") + arguments[1]);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
