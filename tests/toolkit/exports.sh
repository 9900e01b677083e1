#!/bin/bash
# Each public library has its soname and exports just the functions that its headers declare.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

find_toolkit

# The functions declared in one folder of include/, without those of the headers that it includes.
declared() {
  find "$TOOLKIT/include/$1" -name '*.h' -exec cat {} + | grep -v '^#include' |
    "$CC" -E -P -x c - | grep -oP '\bacl\w+(?=\s*\((?!\*))' | sort -u
}

# expect_library FILE FOLDER
expect_library() {
  local library="$TOOLKIT/lib64/$1" functions
  expect_equal "the soname of $1" "$1" "$(dynamic_entries SONAME "$library")"
  functions=$(declared "$2" | sed 's/^/T /')
  # A symbol's version would show in its name.
  expect_equal "the exports of $1" "$functions" \
    "$(nm --dynamic --defined-only "$library" | cut -d ' ' -f 2- | sort)"
}

expect_library libascendcl.so acl
expect_library libnnopbase.so aclnn
expect_library libopapi.so aclnnop
expect_library libopapi_math.so aclnnop
expect_library libopapi_nn.so aclnnop

expect_equal "the soname of libacl_op_compiler.so" libacl_op_compiler.so \
  "$(dynamic_entries SONAME "$TOOLKIT/lib64/libacl_op_compiler.so")"
expect_equal "the exports of libacl_op_compiler.so" "" \
  "$(nm --dynamic --defined-only "$TOOLKIT/lib64/libacl_op_compiler.so")"
