# shellcheck shell=bash
# Sourced by each test. Leaves it in an empty folder, with no toolkit in its environment.
set -euo pipefail
export LC_ALL=C
unset LD_LIBRARY_PATH "${!ASCEND_@}" "${!FOOTHILL_@}"

export TESTS="$SOURCE_DIR/tests/toolkit"
export ADD_EXAMPLE="$SOURCE_DIR/examples/add.cpp"

work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Sets TOOLKIT to the folder that install.sh made.
find_toolkit() {
  TOOLKIT="$(<"$SCRATCH_RECORD")/moved toolkit"
}

activate() {
  find_toolkit
  # shellcheck source=/dev/null
  source "$TOOLKIT/set_env.sh"
}

# expect_equal WHAT EXPECTED ACTUAL
expect_equal() {
  diff -u --label expected --label actual <(echo "$2") <(echo "$3") >&2 || fail "$1"
}

# expect_line PATTERN TEXT
expect_line() {
  grep -qxE -- "$1" <<<"$2" || fail "no line is '$1' in:"$'\n'"$2"
}

# expect_sum PROGRAM, where PROGRAM is built from examples/add.cpp.
expect_sum() {
  local output
  output=$("$1")
  expect_equal "the output of $1" "out = 1 2 3 5 6 7" "$output"
}

# build_add_example PROGRAM LIBRARY_FLAGS...
build_add_example() {
  "$CXX" "$ADD_EXAMPLE" -I"$ASCEND_HOME_PATH/include" -L"$ASCEND_HOME_PATH/lib64" "${@:2}" -o "$1"
}

# dynamic_entries TAG FILE
dynamic_entries() {
  readelf --dynamic "$2" | sed -n "s/.*($1).*\[\(.*\)\]/\1/p" | sort
}
