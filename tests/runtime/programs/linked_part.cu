__device__ int base = 40;
__device__ int value_of(int n) { return base + n; }
