// Runs the tests on one instruction set: tilekit_cpu_tests [ISA] [GoogleTest's options].
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "tilekit/isa.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  setenv("RC_PARAMS", "seed=1", /*overwrite=*/0);
  if (argc > 1) {
    const tilekit::Isa isa = tilekit::isa_named(argv[1]);
    if (std::ranges::count(tilekit::supported_isas(), isa) == 0) {
      std::printf("This CPU lacks %s. The preset `simde` tests it all the same.\n", argv[1]);
      return 77;
    }
    tilekit::set_isa(isa);
  }
  return RUN_ALL_TESTS();
}
