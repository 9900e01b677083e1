// For plans of operators that work along one axis.
#pragma once

#include "ops/routine.h"

namespace foothill::ops {

// Checks that `out` has the shape of `self`, and makes `dim` the last axis of both.
inline void move_dim_last(const Request& call) {
  View& self = call.tensor("self");
  const int axis = call.axis("dim", self.rank);
  call.require_shape("out", shape_of(self));
  for (View* view : {&self, &call.tensor("out")}) {
    if (view->rank == 0) *view = view->padded_to(1);
    if (axis != view->rank - 1) *view = with_axis_last(*view, axis);
  }
}

}  // namespace foothill::ops
