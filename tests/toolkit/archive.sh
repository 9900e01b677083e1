#!/bin/bash
# The CPack archive works wherever it is unpacked, with the libraries that it brings.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

"$CPACK" --config "$BUILD_DIR/CPackConfig.cmake" -B "$work/packed"
mkdir "unpacked here"
tar -xzf packed/foothill-"$VERSION"-linux-*.tar.gz -C "unpacked here" --strip-components=1
rm -r packed
root="$work/unpacked here"

# A distribution may have only a static libhwy or libfmt, but the core is always shared.
for file in "$root"/lib64/*.so "$root/bin/foothill"; do
  resolved=$(ldd "$file" | grep -E '^\s*lib(hwy|fmt|foothill)')
  expect_line '\s*libfoothill_core\.so => .*' "$resolved"
  if grep -vF "=> $root/" <<<"$resolved"; then fail "$file finds these outside the archive"; fi
done

# shellcheck source=/dev/null
source "$root/set_env.sh"
[[ -d $ASCEND_OPP_PATH ]] || fail "the archive lost its empty folders"
expect_equal "the version" "$VERSION" "$(foothill --version)"
build_add_example add -lascendcl -lnnopbase -lopapi
expect_sum ./add
