#!/bin/bash
# npu-smi info has the layout that build scripts read, and follows the settings.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

activate

chip() { npu-smi info | sed -n 7p | tr -s ' ' | cut -d ' ' -f 3; }
expect_equal "the default chip" 910B3 "$(chip)"
expect_equal "the chosen chip" 310P3 "$(FOOTHILL_SOC=Ascend310P3 chip)"

table=$(FOOTHILL_DEVICE_COUNT=3 FOOTHILL_MEMORY=64G ASCEND_RT_VISIBLE_DEVICES=1 npu-smi info)
expect_line '\| npu-smi .*Foothill.*' "$table"
expect_equal "the widths of the lines" 98 "$(awk '{ print length }' <<<"$table" | sort -u)"
expect_equal "the devices" "0 1 2" "$(awk '$3 == "910B3" { print $2 }' <<<"$table" | xargs)"
expect_equal "the devices with 64 GiB" 3 "$(grep -c '/ 65536 ' <<<"$table")"

# expect_refusal STATUS PATTERN COMMAND...
expect_refusal() {
  local status=0
  "${@:3}" >output 2>complaint || status=$?
  expect_equal "the status of ${*:3}" "$1" "$status"
  expect_line "$2" "$(<complaint)"
  expect_equal "the output of ${*:3}" "" "$(<output)"
}
expect_refusal 2 '.*Foothill.*only `npu-smi info`.*' npu-smi
expect_refusal 2 '.*Foothill.*only `npu-smi info`.*' npu-smi info -t board
expect_refusal 1 '.*FOOTHILL_SOC is "Ascend1".*' env FOOTHILL_SOC=Ascend1 npu-smi info
