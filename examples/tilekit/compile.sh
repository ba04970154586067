#!/usr/bin/env bash
# Compiles the device code of the given sources with the clang that pip installs. It needs no ROCm and no CMake.
set -euo pipefail

zig() { "$DRYWARP_PYTHON" -m ziglang "$@"; }
headers=$("$DRYWARP_PYTHON" -c 'import ziglang; print(*ziglang.__path__)')/lib/include

for source in "$@"; do
  name=$(basename "${source%.*}")
  assembly=$source
  if [[ $source == *.cu ]]; then
    # This clang cannot link HIP by itself, so it stops at assembly.
    assembly=$DRYWARP_BUILD/$name.s
    zig clang -x hip --offload-arch="$DRYWARP_ARCH" --cuda-device-only -nogpulib -nogpuinc -ffreestanding \
      -nostdinc -isystem "$headers" -Igpu/toolchain/include -Igpu/include -Igpu/src \
      -std=c++20 -O3 -gline-tables-only -fno-discard-value-names -Wall -Wextra -S "$source" -o "$assembly"
  fi
  zig clang --target=amdgcn-amd-amdhsa -mcpu="$DRYWARP_ARCH" -g -c "$assembly" -o "$DRYWARP_BUILD/$name.o"
  zig ld.lld -shared "$DRYWARP_BUILD/$name.o" -o "$DRYWARP_OUT/$name.hsaco"
done
