#include <dlfcn.h>

int main(int argc, char **argv) {
  int devices = 0;
  int (*count)(int *) = dlsym(dlopen("/opt/absent/lib/libamdhip64.so", RTLD_NOW), "hipGetDeviceCount");
  if (count(&devices) || devices != 1) return 1;
  for (int round = 0; round < 3; round++) {
    void *plugin = dlopen(argv[1], RTLD_NOW);
    int (*work)(void) = dlsym(plugin, "work");
    if (work() != 3 || dlclose(plugin)) return 2;
  }
  return 0;
}
