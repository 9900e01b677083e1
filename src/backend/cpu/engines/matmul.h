// Products of matrices, accumulated in f32. The bits do not depend on the number of threads.
#pragma once

#include "backend/cpu/run.h"

namespace foothill::cpu {

// out[..., m, n] = the sum over k of a[..., m, k] * b[..., k, n]. All three have the same batch
// axes, any strides, and f32, f16 or bf16 elements. `out` shares no byte with the others.
void multiply_matrices(Run& run, const View& out, const View& a, const View& b);

// A [k, n] matrix that stands for (values + offsets) * scales.
struct QuantisedMatrix {
  View values;  // s8 or ACL_INT4.
  // [groups, n], of a floating dtype. Row g serves the rows of `values` from g * group_size on.
  View scales;
  const View* offsets;  // Null, or like the scales.
  int64_t group_size;
};

// The same for matrices without batch axes. `b` is never widened as a whole.
void multiply_matrices(Run& run, const View& out, const View& a, const QuantisedMatrix& b);

}  // namespace foothill::cpu
