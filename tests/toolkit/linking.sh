#!/bin/bash
# A plain compiler line works, and the program needs only libraries that Ascend's toolkit has.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

activate
for operators in opapi opapi_math opapi_nn; do
  build_add_example "add_$operators" -lascendcl -lnnopbase "-l$operators"
  expect_sum "./add_$operators"
  expect_equal "the libraries needed" "$(printf 'lib%s.so\n' ascendcl nnopbase "$operators")" \
    "$(dynamic_entries NEEDED "add_$operators" | grep -vE '^(lib(c|m|gcc_s|stdc\+\+)\.so|ld-linux)')"
done
