#include "tilekit/gpu/runtime.h"

#include <cstdio>

#include "host/launch.h"
#include "host/scratch.h"
#include "host/vendor.h"

namespace tilekit::gpu {
namespace {

// A destructor cannot throw, so it says what went wrong.
void report(VENDOR(Error_t) status, const char* what) noexcept {
  if (status != VENDOR(Success)) {
    std::fprintf(stderr, "tilekit: could not %s: %s\n", what, VENDOR(GetErrorString)(status));
  }
}

void copy(void* to, const void* from, std::size_t bytes, VENDOR(MemcpyKind) kind, Stream stream) {
  if (bytes == 0) return;
  if (to == nullptr || from == nullptr) throw std::invalid_argument("the host pointer is null");
  CHECKED(MemcpyAsync, to, from, bytes, kind, native(stream));
  synchronize(stream);
}

}  // namespace

const char* backend() { return VENDOR_NAME; }

void synchronize(Stream stream) { CHECKED(StreamSynchronize, native(stream)); }

void launch_kernel(const void* kernel, const Launch& how, void** arguments) {
  const dim3 grid(how.grid.x, how.grid.y), block(how.block.x, how.block.y);
  CHECKED(LaunchKernel, kernel, grid, block, arguments, 0, native(how.stream));
}

Buffer::Buffer(std::size_t bytes) : bytes_(bytes) {
  void* memory = nullptr;
  if (bytes > 0) CHECKED(Malloc, &memory, bytes);
  memory_.reset(memory);
}

void Buffer::upload(const void* host, Stream stream) {
  copy(data(), host, bytes(), VENDOR(MemcpyHostToDevice), stream);
}

void Buffer::download(void* host, Stream stream) const {
  copy(host, data(), bytes(), VENDOR(MemcpyDeviceToHost), stream);
}

void Buffer::Free::operator()(void* memory) const noexcept { report(VENDOR(Free)(memory), "free a buffer"); }

OwnedStream::OwnedStream() {
  VENDOR(Stream_t) stream = nullptr;
  CHECKED(StreamCreateWithFlags, &stream, VENDOR(StreamNonBlocking));
  stream_.reset(stream);
}

void OwnedStream::Destroy::operator()(Stream stream) const noexcept {
  report(VENDOR(StreamDestroy)(native(stream)), "destroy a stream");
}

Scratch::Scratch(std::size_t count, Stream stream) : stream_(stream) {
  CHECKED(MallocAsync, &memory_, count * sizeof(float), native(stream));
}

Scratch::~Scratch() { report(VENDOR(FreeAsync)(memory_, native(stream_)), "free scratch memory"); }

}  // namespace tilekit::gpu
