// Twins: each case has a fault, unless the argument before it is "clean".
#include <unistd.h>

#include "gpu.h"

static bool is_clean;
static void clean() { is_clean = true; }
constexpr unsigned APART = GPU(StreamNonBlocking);

__global__ void add(int *x) { atomicAdd(x, 1); }
__global__ void one_byte(char *x) { *x = 1; }
__global__ void neighbours(int *x, bool waits) {
  __shared__ int tile[N];
  tile[threadIdx.x] = threadIdx.x;
  if (waits) __syncthreads();
  x[threadIdx.x] = tile[N - 1 - threadIdx.x];
}
__global__ void forever(volatile int *x) {
  for (unsigned n = 0;; n++) *x = n;
}
__global__ void give_up() { EITHER(__builtin_trap(), __trap()); }

static int *filled() {
  int *x = on_device();
  fill<<<1, N>>>(x, 0);
  OK(DeviceSynchronize());
  return x;
}

static void order(Stream first, Stream second) {
  if (is_clean) OK(StreamWaitEvent(second, recorded(first), 0));
}

void read_after_write() {
  Stream a = new_stream(), b = new_stream();
  int *x = filled(), *y = on_device();
  fill<<<1, N, 0, a>>>(x, 1);
  order(a, b);
  twice<<<1, N, 0, b>>>(y, x);
}

void write_after_read() {
  Stream a = new_stream(), b = new_stream();
  int *x = filled(), *y = on_device();
  twice<<<1, N, 0, a>>>(y, x);
  if (is_clean) OK(StreamSynchronize(a));
  fill<<<1, N, 0, b>>>(x, 1);
}

void write_after_write() {
  Stream a = new_stream(), b = new_stream();
  int *x = on_device();
  fill<<<1, N / 2 + !is_clean, 0, a>>>(x, 1);
  fill<<<1, N / 2, 0, b>>>(x + N / 2, 2);
}

void same_byte() {
  char *x = (char *)on_device();
  one_byte<<<1, 1, 0, new_stream()>>>(x + 70);
  one_byte<<<1, 1, 0, new_stream()>>>(x + 70 + is_clean);
}

void atomic_and_plain() {
  int *x = filled(), *y = on_device();
  add<<<1, 1, 0, new_stream()>>>(x);
  if (is_clean) add<<<1, 1, 0, new_stream()>>>(x);
  else twice<<<1, 1, 0, new_stream()>>>(y, x);
}

void event_too_early() {
  Stream a = new_stream(), b = new_stream();
  int *x = filled(), *y = on_device();
  Event early = recorded(a);
  fill<<<1, N, 0, a>>>(x, 1);
  OK(StreamWaitEvent(b, is_clean ? recorded(a) : early, 0));
  twice<<<1, N, 0, b>>>(y, x);
}

void broken_chain() {
  Stream a = new_stream(APART), b = new_stream(APART), c = new_stream(APART);
  int *x = filled(), *y = on_device();
  fill<<<1, N, 0, a>>>(x, 1);
  order(a, b);
  OK(StreamWaitEvent(c, recorded(b), 0));
  twice<<<1, N, 0, c>>>(y, x);
}

void default_stream() {
  int *x = filled(), *y = on_device();
  fill<<<1, N>>>(x, 1);
  twice<<<1, N, 0, new_stream(is_clean ? 0 : APART)>>>(y, x);
}

void destroyed_stream() {
  Stream a = new_stream(is_clean ? 0 : APART);
  int *x = filled(), *y = on_device();
  fill<<<1, N, 0, a>>>(x, 1);
  OK(StreamDestroy(a));
  twice<<<1, N>>>(y, x);
}

void upload_and_kernel() {
  Stream a = new_stream(), b = new_stream();
  int *x = filled(), *y = on_device();
  OK(MemcpyAsync(x, pinned(), BYTES, TO_DEVICE, a));
  order(a, b);
  twice<<<1, N, 0, b>>>(y, x);
}

void host_copy_during_kernel() {
  int *x = filled();
  fill<<<1, N, 0, new_stream(is_clean ? 0 : APART)>>>(x, 1);
  EXPECT(fetch(x + 5) == 6);
}

void two_copies() {
  Stream a = new_stream(), b = new_stream();
  int *x = filled(), *y = on_device(), *host = pinned();
  OK(MemcpyAsync(host, x, BYTES, TO_HOST, a));
  order(a, b);
  OK(MemcpyAsync(y, host, BYTES, TO_DEVICE, b));
}

void fill_does_not_wait() {
  int *x = on_device(), *y = on_device();
  OK(Memset(x, 0, BYTES));
  if (is_clean) OK(EventSynchronize(recorded(0)));
  twice<<<1, N, 0, new_stream(APART)>>>(y, x);
}

void columns() {
  int *x = filled();
  OK(Memset2DAsync(x, 64, 0, 8, 16, new_stream()));
  OK(Memset2DAsync(x + 1 + is_clean, 64, 0, 8, 16, new_stream()));
}

// Enough launches for their records to be merged, which must not blur the event between them.
void long_history() {
  Stream a = new_stream(), b = new_stream();
  int *x = on_device(), *y = on_device();
  Event middle;
  for (int n = 0; n < 40; n++) {
    fill<<<1, 1, 0, a>>>(x + n, n);
    if (n == 12) middle = recorded(a);
  }
  OK(StreamWaitEvent(b, middle, 0));
  twice<<<1, is_clean ? 13 : 14, 0, b>>>(y, x);
}

void kernel_after_free() {
  int *x = filled();
  if (!is_clean) OK(Free(x));
  twice<<<1, N>>>(on_device(), x);
}

void copy_after_free() {
  int *x = filled(), value;
  if (!is_clean) OK(Free(x));
  filled();
  GIVES(!is_clean, GPU(Memcpy)(&value, x + 2, 4, TO_HOST));
}

void free_during_kernel() {
  Stream a = new_stream(), b = new_stream();
  int *x;
  OK(MallocAsync((void **)&x, BYTES, a));
  fill<<<1, N, 0, a>>>(x, 1);
  order(a, b);
  OK(FreeAsync(x, b));
}

void kernel_reads_unwritten() {
  int *x = on_device(), host[N] = {};
  OK(Memcpy(x, host, is_clean ? BYTES : BYTES - 4, TO_DEVICE));
  twice<<<1, N>>>(on_device(), x);
}

void unwritten_is_copied_on() {
  int *x = on_device(), *y = filled();
  fill<<<1, N - !is_clean>>>(x, 0);
  OK(Memcpy(y + 1, x + 1, BYTES - 4, ON_DEVICE));
  twice<<<1, N>>>(on_device(), y);
}

void counter_is_never_zeroed() { add<<<1, N>>>(is_clean ? filled() : on_device()); }

void copy_reads_unwritten() {
  int *x = on_device();
  fill<<<1, 9 + is_clean>>>(x, 0);
  fetch(x + 9);
}

void kernel_overruns() { fill<<<1, N + !is_clean>>>(on_device(), 0); }

void kernel_uses_host_pointer() { fill<<<1, N>>>(is_clean ? pinned() : (int *)malloc(BYTES), 0); }

void copy_overruns() {
  int host[N + 1];
  GIVES(!is_clean, GPU(Memcpy)(host, filled(), BYTES + 4 * !is_clean, TO_HOST));
}

void missing_barrier() { neighbours<<<1, N>>>(on_device(), is_clean); }

void trap() {
  if (!is_clean) give_up<<<1, 1>>>();
  GIVES(is_clean ? 0 : 719, GPU(DeviceSynchronize)());
  GIVES(is_clean ? 0 : 719, GPU(DeviceSynchronize)());
  OK(DeviceReset());
  filled();
}

// These have no twin.
void graph() {
  GPU(Graph_t) made;
  GIVES(801, GPU(GraphCreate)(&made, 0));
}
void host_function() {
  Stream a = new_stream(), b = new_stream();
  int *x = on_device();
  fill<<<1, N, 0, a>>>(x, 1);
  OK(StreamAddCallback(a, [](Stream, GPU(Error_t), void *) {}, nullptr, 0));
  order(a, b);
  twice<<<1, N, 0, b>>>(on_device(), x);
}
void wild_size() {
  int host;
  GIVES(1, GPU(Memcpy)(&host, &host, size_t(1) << 45, GPU(MemcpyHostToHost)));
  filled();
}
void launch_on_destroyed_stream() {
  Stream gone = new_stream();
  OK(StreamDestroy(gone));
  fill<<<1, N, 0, gone>>>(filled(), 0);
  GIVES(400, GPU(GetLastError)());
}
void linger() { filled(), fork() || pause(); }
void close_files() { closefrom(3), GPU(DeviceSynchronize)(); }
void fail() { exit(7); }
void spin() { forever<<<1, 1>>>(on_device()); printf("spin gave %d\n", GPU(GetLastError)()); }
void host_reads_device() { printf("%d\n", *(volatile int *)filled()); }
void ready() { puts("ready"), fflush(stdout); }
void await_line() { EXPECT(getchar() == '\n'); }
void report_error() { int code = GPU(DeviceSynchronize)(); printf("%d %s\n", code, GPU(GetErrorString)(GPU(Error_t)(code))), exit(0); }

const Case cases[] = {
    CASE(clean), CASE(read_after_write), CASE(write_after_read), CASE(write_after_write), CASE(same_byte),
    CASE(atomic_and_plain), CASE(event_too_early), CASE(broken_chain), CASE(default_stream), CASE(destroyed_stream),
    CASE(upload_and_kernel), CASE(host_copy_during_kernel), CASE(two_copies), CASE(fill_does_not_wait), CASE(columns),
    CASE(long_history), CASE(kernel_after_free), CASE(copy_after_free), CASE(free_during_kernel),
    CASE(kernel_reads_unwritten), CASE(unwritten_is_copied_on), CASE(copy_reads_unwritten), CASE(kernel_overruns),
    CASE(kernel_uses_host_pointer), CASE(copy_overruns), CASE(missing_barrier), CASE(trap), CASE(graph),
    CASE(host_function), CASE(wild_size), CASE(launch_on_destroyed_stream), CASE(linger),
    CASE(counter_is_never_zeroed),
    CASE(close_files), CASE(fail), CASE(spin), CASE(host_reads_device), CASE(ready), CASE(await_line), CASE(report_error)};
int main(int argc, char **argv) { return run_cases(cases, argc, argv); }
