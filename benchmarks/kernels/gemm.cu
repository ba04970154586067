// gemm.cl, for nvcc. The attributes are spelt so that OpenCL's words do not replace them.
#undef __global__
#undef __shared__
#define kernel extern "C" __attribute__((__global__))
#define local __attribute__((__shared__))
#define global
#define get_local_id(n) ((n) ? threadIdx.y : threadIdx.x)
#define get_group_id(n) ((n) ? blockIdx.y : blockIdx.x)
#define barrier(flags) __syncthreads()

#include "gemm.cl"
