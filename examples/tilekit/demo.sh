#!/usr/bin/env bash
# Checks tilekit, which passes. Then checks a copy with one wait removed, which must fail.
set -euo pipefail
cd "$(dirname "$0")"

echo '$ drywarp check'
drywarp check

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R drywarp.toml compile.sh kernels "$copy"
grep -v 's_waitcnt vmcnt(0)' kernels/axpy.s >"$copy/kernels/axpy.s"

printf '\n# The same, with `s_waitcnt vmcnt(0)` removed from kernels/axpy.s\n$ drywarp check\n'
status=0
drywarp -C "$copy" check | tee "$copy/report.txt" || status=$?
if [[ $status != 1 ]] || ! grep -q register-hazard "$copy/report.txt"; then
  echo "the missing wait was not found" >&2
  exit 1
fi
