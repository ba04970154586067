// With "time", prints the median seconds of a launch and a synchronisation. With "queue", never waits, and keeps
// two streams in step through an event. Either way it then waits for the end of its input.
#include <algorithm>
#include <chrono>
#include <vector>

#include "gpu.h"

int main(int argc, char **argv) {
  int *x = on_device();
  Stream streams[] = {new_stream(), new_stream()};
  Event event = recorded(streams[0]);
  std::vector<double> seconds(atoi(argv[2]));
  for (size_t n = 0; n < seconds.size(); n++) {
    auto start = std::chrono::steady_clock::now();
    if (!strcmp(argv[1], "time")) {
      fill<<<1, 64>>>(x, n);
      OK(DeviceSynchronize());
    } else {
      OK(StreamWaitEvent(streams[n % 2], event, 0));
      fill<<<1, 64, 0, streams[n % 2]>>>(x + n % 64, n);
      OK(EventRecord(event, streams[n % 2]));
    }
    seconds[n] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(seconds.begin(), seconds.end());
  printf("%g\n", seconds[seconds.size() / 2]);
  fflush(stdout);
  getchar();
}
