#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) \
  if (!(condition)) printf("%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), exit(1)
#define GIVES(code, call) \
  if (int given = (call); given != (code)) printf("%s:%d: %s gave %d\n", __FILE__, __LINE__, #call, given), exit(1)

inline char *contents(const char *path) {
  static char bytes[1 << 20];
  bytes[fread(bytes, 1, sizeof bytes - 1, fopen(path, "rb"))] = 0;
  return bytes;
}
