#!/bin/bash
# An outside project finds the toolkit through pkg-config.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

activate
expect_equal "the version" "$VERSION" "$(pkg-config --modversion foothill)"
"$CMAKE" -S "$TESTS/outside" -B build -DFOOTHILL_FROM=pkg-config
"$CMAKE" --build build
expect_sum build/outside

# As a Makefile would: the shell has to read the escaped space.
flags=()
eval "flags=($(pkg-config --cflags --libs foothill))"
"$CXX" "$ADD_EXAMPLE" "${flags[@]}" -o add
expect_sum ./add
