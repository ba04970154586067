#include "dnn.h"

float dnn_reduce(const float *values, size_t count) {
  float total = 0;
  for (size_t i = 0; i < count; i++) total += values[i];
  return total;
}
