// Prints what tilekit chooses in a new process, for the tests of its variables.
#include <cstdio>
#include <stdexcept>

#include "tilekit/isa.h"
#include "tilekit/threads.h"

int main() try {
  std::printf("%s, threads: %d.\n", name_of(tilekit::active_isa()).data(), tilekit::num_threads());
} catch (const std::invalid_argument& error) {
  std::puts(error.what());
}
