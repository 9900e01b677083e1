// What the operators that add up `self` in a given dtype have in common.
#pragma once

#include "ops/routine.h"

namespace foothill::ops {

// An s64, whose sums wrap.
using WrappingSummand = uint64_t;

// A c128.
struct ComplexSummand {
  ComplexSummand operator+(ComplexSummand other) const {
    return {real + other.real, imag + other.imag};
  }
  void operator+=(ComplexSummand other) { *this = *this + other; }
  void operator/=(double divisor) { *this = {real / divisor, imag / divisor}; }

  double real;
  double imag;
};

constexpr DType widest_summand(DType dtype) {
  return kComplexes.contains(dtype) ? c128 : kFloats.contains(dtype) ? f64 : s64;
}

inline DType require_dtype_of_out(const Request& call) {
  const DType dtype = call.tensor("out").dtype;
  if (call.integer("dtype") != info(dtype).acl) {
    call.refuse("dtype", "that of out, " + name_of(dtype));
  }
  return dtype;
}

// `self`, cast to `dtype` unless reading it in the working type does just that.
inline View summands_of(Run& run, DType dtype, DType working) {
  const View& self = run["self"];
  return self.dtype == dtype || dtype == working ? self : run.dense(self, dtype);
}

}  // namespace foothill::ops
