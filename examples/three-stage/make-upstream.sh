#!/usr/bin/env bash
# Turns upstream/ into the repository that drywarp.lock pins. Fixed names and dates give a fixed commit.
set -euo pipefail
cd "$(dirname "$0")"
rm -rf .upstream
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_DIR=$PWD/.upstream
for role in AUTHOR COMMITTER; do
  export "GIT_${role}_NAME=Upstream" "GIT_${role}_EMAIL=upstream@localhost" "GIT_${role}_DATE=2026-01-01T00:00:00Z"
done
git init --quiet --bare --initial-branch main
git --work-tree upstream add --all
git --work-tree upstream commit --quiet --message "Add dnn_reduce"
