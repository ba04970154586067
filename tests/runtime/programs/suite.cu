// The GPU's half of suite.cpp.
#include "gpu.h"

int *counting(int first, bool is_apart) {
  int *x = on_device();
  fill<<<1, N, 0, is_apart ? new_stream(GPU(StreamNonBlocking)) : 0>>>(x, first);
  return x;
}

int *doubled(int *x) {
  twice<<<1, N>>>(x, x);
  return x;
}

int item(int *x, int index) { return fetch(x + index); }
