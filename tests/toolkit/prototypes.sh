#!/bin/bash
# The operators have the documented prototypes, with C linkage.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

activate
flags=(-Wall -Wextra -pedantic -Werror -I"$TOOLKIT/include" -L"$TOOLKIT/lib64")
"$CC" -std=c99 "${flags[@]}" "$TESTS/prototypes.c" -lopapi -o from_c
"$CXX" -std=c++11 "${flags[@]}" -x c++ "$TESTS/prototypes.c" -lopapi -o from_cxx
