__global__ void fill(int *x) { x[threadIdx.x] = 1; }
__global__ void copy(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }

int main() {
  int *x, *y;
  hipStream_t first, second;
  hipMalloc(&x, 256);
  hipMalloc(&y, 256);
  hipStreamCreate(&first);
  hipStreamCreate(&second);
  fill<<<1, 64, 0, first>>>(x);
  copy<<<1, 64, 0, second>>>(y, x);
}
