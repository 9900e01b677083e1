// What the operators that multiply matrices share.
#pragma once

#include "ops/routine.h"

namespace foothill::ops {

// It allows an NPU to lose precision. Foothill always computes in full f32.
inline constexpr Parameter kCubeMathType = attribute("cubeMathType", CType::c_int8);

inline void check_cube_math_type(const Request& call) { call.require_range("cubeMathType", -1, 3); }

}  // namespace foothill::ops
