#!/bin/bash
# Removes what install.sh made.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

rm -r -- "$(<"$SCRATCH_RECORD")" "$SCRATCH_RECORD"
