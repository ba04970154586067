#include "fastsum.h"

#include <stdio.h>
#include <stdlib.h>

float fastsum(const float *values, size_t count) {
  if (TRACE && getenv("FASTSUM_VERBOSE")) printf("fastsum: %s\n", COMPENSATED ? "compensated" : "plain");
  float total = 0, lost = 0;
  for (size_t i = 0; i < count; i++) {
    float term = values[i] - lost, next = total + term;
    if (COMPENSATED) lost = (next - total) - term;
    total = next;
  }
  return total;
}
