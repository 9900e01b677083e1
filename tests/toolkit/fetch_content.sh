#!/bin/bash
# An outside project fetches the committed HEAD by its git URL and builds it.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

commit=$(git -C "$SOURCE_DIR" rev-parse HEAD)
# One instruction set and one family are enough to show that.
"$CMAKE" -S "$TESTS/outside" -B build -DFOOTHILL_FROM="file://$SOURCE_DIR" \
  -DFOOTHILL_COMMIT="$commit" -DCMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC \
  -DFOOTHILL_FAMILIES=sums -DFOOTHILL_ROUTINES=OFF
"$CMAKE" --build build --target outside --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
expect_sum build/outside
