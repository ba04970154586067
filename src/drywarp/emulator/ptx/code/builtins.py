"""What NVIDIA's driver supplies, as far as PTX itself can say it."""

from typing import Final

HEAP_LIMIT: Final = 8 << 20  # CUDA's default
_ARENA: Final = 256 << 20

# No block is used twice, so no race can come from the allocator. A launch that needs more is incomplete.
BUILTINS: Final = f"""
.version 8.0
.target sm_75
.address_size 64

.global .align 16 .b8 heap[{_ARENA}];
.global .align 8 .u64 heap_used;
.global .align 4 .u32 grid_workspace[2];

.weak .func (.param .b64 result) malloc(.param .b64 wanted)
{{
  .reg .b64 size, start, block;
  .reg .pred is_too_large;
  ld.param.u64 size, [wanted];
  st.param.u64 [result], 0;
  setp.gt.u64 is_too_large, size, {HEAP_LIMIT};
  @is_too_large ret;
  add.u64 size, size, 16;
  and.b64 size, size, -16;
  atom.global.add.u64 start, [heap_used], size;
  add.u64 size, start, size;
  setp.gt.u64 is_too_large, size, {_ARENA};
  @is_too_large malloc.has_handed_out_all_its_{_ARENA >> 20}_MiB;
  mov.u64 block, heap;
  add.u64 block, block, start;
  st.param.u64 [result], block;
}}

.weak .func free(.param .b64 block)
{{
  ret;
}}
""".encode()
