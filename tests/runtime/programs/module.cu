__device__ int offset = 3;

extern "C" __global__ void count_up(int *x, short step) {
#ifdef __HIP__
  int n = __builtin_amdgcn_workgroup_id_x() * 64 + threadIdx.x;  // the last workgroup may be smaller
#else
  int n = blockIdx.x * 64 + threadIdx.x;
#endif
  x[n] = offset + step * n;
}
