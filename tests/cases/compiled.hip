// Kernels that between them make clang emit most of what the scan has rules for.
#define GLOBAL extern "C" __attribute__((global))
#define DEVICE __attribute__((device))
#define CALLED __attribute__((device, noinline))
#define SHARED __attribute__((shared))
#define THREAD __builtin_amdgcn_workitem_id_x()

typedef _Float16 half2 __attribute__((ext_vector_type(2)));
typedef _Float16 half4 __attribute__((ext_vector_type(4)));
typedef float float4 __attribute__((ext_vector_type(4)));
typedef float float16 __attribute__((ext_vector_type(16)));
typedef double double4 __attribute__((ext_vector_type(4)));

DEVICE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

CALLED float through_flat(const float *anywhere, int i) { return anywhere[i] + anywhere[i + 64]; }
CALLED float twice(float x) { return 2 * x; }
CALLED float root(float x) { return __builtin_sqrtf(x); }
CALLED float apply(float (*f)(float), float x) { return f(x); }
CALLED int depth(const int *tree, int at) { return tree[at] < 0 ? 0 : depth(tree, tree[at]) + depth(tree, at + 1) + 1; }

GLOBAL void calls(float *x, const int *tree, int which) {
  SHARED float tile[128];
  tile[THREAD] = x[THREAD];
  barrier();
  float early = x[THREAD + 512];
  x[THREAD] = through_flat(which ? tile : x, THREAD) + apply(which > 1 ? twice : root, x[7]) + depth(tree, 0) + early;
}

GLOBAL void gemm(const half4 *a, const half4 *b, float16 *c, float4 *d, int steps) {
  float16 large = c[THREAD];
  float4 small = {};
  for (int i = 0; i < steps; i++) {
    large = __builtin_amdgcn_mfma_f32_32x32x8f16(a[i * 64 + THREAD], b[i * 64 + THREAD], large, 0, 0, 0);
    small = __builtin_amdgcn_mfma_f32_16x16x4f32(large[0], large[3], small, 0, 0, 0);
  }
  c[THREAD] = large * 2;
  d[THREAD] = small;
}

GLOBAL void doubles(const double *a, double4 *c, long *quotients) {
  double4 sum = __builtin_amdgcn_mfma_f64_16x16x4f64(a[THREAD], a[THREAD + 64], c[THREAD], 0, 0, 0);
  c[THREAD] = sum * __builtin_amdgcn_mfma_f64_4x4x4f64(sum[1], sum[2], 0.0, 0, 0, 0);
  quotients[THREAD] /= quotients[64];
}

GLOBAL void lanes(int *x, half2 *h, float *f) {
  int value = x[THREAD];
  value += __builtin_amdgcn_update_dpp(0, value, 0x111, 15, 15, false);
  value += __builtin_amdgcn_ds_bpermute(THREAD ^ 4, value);
  int first = __builtin_amdgcn_readfirstlane(value);
  x[first] = __builtin_amdgcn_readlane(value, first) + __builtin_amdgcn_sdot4(value, x[1], first, false);
  h[THREAD] = h[THREAD] / h[first] + (_Float16)__builtin_amdgcn_exp2f(f[THREAD]);
}

GLOBAL void atomics(int *counts, float *sums, unsigned char *bytes, int n) {
  SHARED int histogram[256];
  histogram[THREAD] = 0;
  barrier();
  for (int i = THREAD; i < n; i += 256) __atomic_fetch_add(&histogram[bytes[i]], 1, __ATOMIC_RELAXED);
  barrier();
  int before = __hip_atomic_fetch_add(&counts[THREAD], histogram[THREAD], __ATOMIC_ACQ_REL, 4);
  __hip_atomic_fetch_max(&sums[before], 1.0f, __ATOMIC_SEQ_CST, 4);
  if (before < 0) __builtin_trap();
}

GLOBAL void indexed(float16 *rows, float *out, int column) {
  float local[100];
  for (int i = 0; i < 100; i++) local[i] = out[i];
  out[THREAD] = rows[THREAD][column] + local[THREAD % 100];
}
