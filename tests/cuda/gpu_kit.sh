#!/usr/bin/env bash
# The archive of `make gpu-kit` works where it is unpacked, and fails where there is no GPU.
set -euo pipefail
folder=$(mktemp -d -t 'gpu kit.XXXXXX')
trap 'rm -rf "$folder"' EXIT
tar -xzf "$1" -C "$folder" --strip-components 1
cd /
unset FOOTHILL_DEVICE

output=$(LD_DEBUG=libs "$folder/test" --gtest_filter='*Corners.Sub*:Stream.RunsTasks*' 2>&1)
for expected in "back end: *cuda" "gpu 0: *Stand-in GPU (sm_80, 24 GiB)" "PASSED  \] 1 test" \
  "calling init: $folder/toolkit/lib64/foothill/libfoothill_core.so" "==== Passed"; do
  grep -q "$expected" <<<"$output" || { echo "missing: $expected"; exit 1; }
done
if grep "calling init: .*libfoothill_core" <<<"$output" | grep -v "$folder"; then exit 1; fi

for command in test benchmark; do
  if output=$(STAND_IN_GPUS=0 "$folder/$command" 2>&1); then exit 1; fi
  grep "finds no GPU" <<<"$output"
done
