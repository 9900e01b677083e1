#!/bin/bash
# examples/add.cpp builds the way that the samples of Ascend's manual do.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

activate
"$CMAKE" -S "$TESTS/manual_sample" -B build
"$CMAKE" --build build
expect_sum build/bin/add
