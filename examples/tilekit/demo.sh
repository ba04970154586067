#!/usr/bin/env bash
# Checks tilekit, which passes. Then checks a copy with a wait and a barrier removed, which must fail.
set -euo pipefail
cd "$(dirname "$0")"

echo '$ drywarp check'
drywarp check

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R drywarp.toml compile.sh kernels "$copy"
grep -v 's_waitcnt vmcnt(0)' kernels/axpy.s >"$copy/kernels/axpy.s"
sed '/__syncthreads/s/.*//' kernels/transpose.hip >"$copy/kernels/transpose.hip"

printf '\n# The same, with no `s_waitcnt vmcnt(0)` in kernels/axpy.s and no `__syncthreads()` in kernels/transpose.hip\n'
echo '$ drywarp check --target gfx942'
status=0
drywarp -C "$copy" check --target gfx942 | tee "$copy/report.txt" || status=$?
for kind in register-hazard shared-race; do
  if [[ $status != 1 ]] || ! grep -q "^error\[$kind\]" "$copy/report.txt"; then
    echo "the planted $kind was not found" >&2
    exit 1
  fi
done
