// Copies from global memory to LDS that pass through no register. They are inline assembly, because the
// compiler cannot tell the stages apart: before each read of LDS it would wait for all of them.
#pragma once

#include "gemm/hip/warp_tile.cuh"

namespace tilekit::gpu {

#ifdef __gfx950__
#define TILEKIT_LOAD_TO_LDS "global_load_lds_dwordx4"
constexpr int kLaneBytes = 16;
#else
#define TILEKIT_LOAD_TO_LDS "global_load_lds_dword"
constexpr int kLaneBytes = 4;
#endif

constexpr int kLoadsPerTile = sizeof(SwizzledTile) / (kThreads * kLaneBytes);

// The lanes' bytes land side by side from the address in M0 on. So a lane cannot choose where its bytes go.
// It swizzles by choosing which bytes it loads.
template <class T>
__device__ __forceinline__ void copy_async(SwizzledTile& tile, const Panel<T>& panel, int start) {
  constexpr int kRowBytes = sizeof tile.rows[0];
  const uint32_t tile_address = reinterpret_cast<uintptr_t>((__attribute__((address_space(3))) void*)&tile);
  const int wave = __builtin_amdgcn_readfirstlane(warp_index());
#pragma unroll
  for (int i = 0; i < kLoadsPerTile; ++i) {
    const int byte = (i * kThreads + threadIdx.x) * kLaneBytes;
    const int row = byte / kRowBytes, chunk = SwizzledTile::swizzle(row, byte % kRowBytes / sizeof(Chunk));
    const T* source = panel.row(row) + start + chunk * kChunkItems<T> + byte % sizeof(Chunk) / sizeof(T);
    const uint32_t target = tile_address + (i * kThreads + wave * kWarpSize) * kLaneBytes;
    // M0 is ready one instruction after it is written.
    asm volatile("s_nop 0\n" TILEKIT_LOAD_TO_LDS " %0, off" : : "v"(source), "{m0}"(target) : "memory");
  }
}

template <class T>
__device__ __forceinline__ void copy_async(Stage& stage, const Panel<T>& a, const Panel<T>& b, int start) {
  copy_async(stage.a, a, start);
  copy_async(stage.b, b, start);
}

// Waits for this wave's copies, but for those of the newest kStages. Loads end in order, so it counts them.
template <int kStages>
__device__ void wait_for_copies() {
  asm volatile("s_waitcnt vmcnt(%0)" : : "n"(kStages * 2 * kLoadsPerTile) : "memory");
}

}  // namespace tilekit::gpu
