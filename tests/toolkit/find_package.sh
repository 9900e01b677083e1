#!/bin/bash
# An outside project finds the CMake package, and runs without set_env.sh.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

find_toolkit
"$CMAKE" -S "$TESTS/outside" -B build -DCMAKE_PREFIX_PATH="$TOOLKIT"
"$CMAKE" --build build
expect_sum build/outside
