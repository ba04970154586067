#!/usr/bin/env bash
# Checks three of tilekit's kernels, which pass. Then checks a copy without a wait and a barrier, which must fail.
set -euo pipefail
cd "$(dirname "$0")"

echo '$ drywarp check demo'
drywarp check demo

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R drywarp.toml compile.sh gpu "$copy"
sed -i '/s_waitcnt vmcnt(3)/s/.*//' "$copy/gpu/src/gemm/hip/6_assembly.s"
sed -i '/__syncthreads/s/.*//' "$copy/gpu/src/elementwise/transpose.cu"

printf '\n# The same, with no `s_waitcnt vmcnt(3)` in 6_assembly.s and no `__syncthreads()` in transpose.cu\n'
echo '$ drywarp check demo --target gfx942'
status=0
drywarp -C "$copy" check demo --target gfx942 | tee "$copy/report.txt" || status=$?
for kind in register-hazard shared-race; do
  if [[ $status != 1 ]] || ! grep -q "^error\[$kind\]" "$copy/report.txt"; then
    echo "the planted $kind was not found" >&2
    exit 1
  fi
done
