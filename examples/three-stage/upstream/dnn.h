#pragma once
#include <stddef.h>

float dnn_reduce(const float *values, size_t count);
