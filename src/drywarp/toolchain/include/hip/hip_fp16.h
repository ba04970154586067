// The header for hipRTC has these types.
#include <hip/hip_runtime.h>
