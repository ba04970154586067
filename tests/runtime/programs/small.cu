#include "gpu.h"

extern "C" int work() {
  int *x = on_device();
  fill<<<1, N>>>(x, 1);
  return fetch(x + 2);
}

int main() { return work() != 3; }
