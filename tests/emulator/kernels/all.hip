// One translation unit, since the compiler's start costs more than a kernel does.
#include "algebra.hip"
#include "collectives.hip"
#include "atomics.hip"
#include "launches.hip"
#include "portable.hip"
