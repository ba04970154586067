#!/usr/bin/env bash
# Compiles each kernel to a code object with the clang that pip installs. It needs no ROCm.
set -euo pipefail

zig() { "$DRYWARP_PYTHON" -m ziglang "$@"; }

for source in kernels/*.hip kernels/*.s; do
  name=$(basename "${source%.*}")
  assembly=$source
  if [[ $source == *.hip ]]; then
    # This clang cannot link HIP by itself, so it stops at assembly.
    assembly=$DRYWARP_BUILD/$name.s
    zig clang -x hip --offload-arch="$DRYWARP_ARCH" --cuda-device-only -nogpulib -nogpuinc \
      -std=c++20 -O2 -gline-tables-only -fno-discard-value-names -Wall -Wextra -S "$source" -o "$assembly"
  fi
  zig clang --target=amdgcn-amd-amdhsa -mcpu="$DRYWARP_ARCH" -g -c "$assembly" -o "$DRYWARP_BUILD/$name.o"
  zig ld.lld -shared "$DRYWARP_BUILD/$name.o" -o "$DRYWARP_OUT/$name.hsaco"
done
