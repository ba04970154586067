// C = A B for square matrices, in tiles of 16 x 16. Oclgrind and drywarp run this same source.
#ifdef __AMDGCN__
#define get_local_id(n) ((n) ? __builtin_amdgcn_workitem_id_y() : __builtin_amdgcn_workitem_id_x())
#define get_group_id(n) ((n) ? __builtin_amdgcn_workgroup_id_y() : __builtin_amdgcn_workgroup_id_x())
#define barrier(flags)                                \
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); \
  __builtin_amdgcn_s_barrier();                       \
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")
#endif

#define TILE 16

kernel void gemm(global const float *a, global const float *b, global float *c, int n) {
  local float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int x = get_local_id(0), y = get_local_id(1);
  const int row = get_group_id(1) * TILE + y, column = get_group_id(0) * TILE + x;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < TILE; i++) sum += a_tile[y][i] * b_tile[i][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
