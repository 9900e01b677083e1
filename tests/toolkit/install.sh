#!/bin/bash
# Installs outside the checkout, then moves the toolkit to a path with a space.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

realpath "$(mktemp -d)" >"$SCRATCH_RECORD"
find_toolkit
"$CMAKE" --install "$BUILD_DIR" --prefix "$work/installed"
mv "$work/installed" "$TOOLKIT"

# torch_npu refuses a toolkit without the last three.
for folder in include lib64 bin opp runtime compiler; do
  [[ -d $TOOLKIT/$folder ]] || fail "there is no $folder/"
done
if grep -rIlF -e "$SOURCE_DIR/" -e "$BUILD_DIR/" -e "$work" "$TOOLKIT"; then
  fail "these files name the place where the toolkit was built or installed"
fi
