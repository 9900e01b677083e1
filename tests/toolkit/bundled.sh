#!/bin/bash
# oneDNN is loaded at its first use, keeps to its own symbols, and survives an exit in mid-work.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

activate
"$CC" -Wall -Wextra -Werror -I"$TOOLKIT/include" -rdynamic "$TESTS/bundled.c" -L"$TOOLKIT/lib64" \
  -lascendcl -lnnopbase -lopapi -o multiply

for _ in {1..5}; do
  output=$(FOOTHILL_ONEDNN=1 ./multiply)
  expect_equal "with oneDNN" $'not loaded\nloaded\n256' "$output"
done
for setting in FOOTHILL_ONEDNN=0 FOOTHILL_ISA=baseline; do
  output=$(env $setting ./multiply)
  expect_equal "with $setting" $'not loaded\nnot loaded\n256' "$output"
done

cp -r "$TOOLKIT/lib64" incomplete
rm incomplete/foothill/bundled/libdnnl.so
expect_line ".*toolkit is incomplete: .*libdnnl.so.*" \
  "$(LD_LIBRARY_PATH=$PWD/incomplete FOOTHILL_ONEDNN=1 ./multiply)"
