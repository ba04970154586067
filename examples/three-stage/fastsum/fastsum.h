#pragma once
#include <stddef.h>

float fastsum(const float *values, size_t count);
