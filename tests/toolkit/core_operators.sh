#!/bin/bash
# core_operators.sh PROGRAM: the demo prints the right results.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

output=$("$1" | tr -s ' ')

# expect_results OPERATOR VALUES
expect_results() {
  expect_equal "the results of $1" " out $2"$'\n'" in place $2" \
    "$(sed -n "/^$1:/,/^\$/p" <<<"$output" | grep -E '^ (out|in place) ')"
}

# The demo prints five significant digits.
expect_results aclnnSub '-2.5 -1.5 -0.5 -2 -1 0 -1.5 -0.5'
expect_results aclnnAddcdiv '0.75 1.375 2.1875 4.5 4.75 5.375 8.25 8.125'
expect_results aclnnXLogYScalarOther '0 2.3026 4.6052 6.9078 9.2103 11.513 13.816 16.118'
expect_results aclnnLeScalar '1 1 1 1 0 0 0 0'
expect_line 'A wrong call gets status 161002 .*' "$output"
