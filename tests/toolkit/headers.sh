#!/bin/bash
# Every public header compiles alone, included twice, as C99 and as C++11.
# shellcheck source=tests/toolkit/common.sh
source "$(dirname "$0")/common.sh"

find_toolkit
while read -r header; do
  # ISO C forbids the empty file that a header of macros would leave.
  printf '#include "%s"\n#include "%s"\nextern int not_empty;\n' "$header" "$header" \
    >"${header//\//-}.c"
done < <(find "$TOOLKIT/include" -name '*.h' -printf '%P\n')
[[ -f acl-acl.h.c && -f aclnnop-level2-aclnn_add.h.c ]] || fail "headers are missing"

flags=(-fsyntax-only -Wall -Wextra -pedantic -Werror -I"$TOOLKIT/include")
"$CC" -std=c99 -Wstrict-prototypes "${flags[@]}" ./*.c
"$CXX" -std=c++11 "${flags[@]}" -x c++ ./*.c
