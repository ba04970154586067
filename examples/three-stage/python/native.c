#include <dnn.h>

float tinydnn_total(const float *values, int count) { return dnn_reduce(values, count); }
