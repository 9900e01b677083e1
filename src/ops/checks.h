// Checks of phase one that operators share. Each refuses with 161002 and a message that names
// the argument, what it got and what is allowed.
#pragma once

#include <span>

#include "core/operator.h"

namespace foothill::ops {

// Dtype, format, rank, size and alignment; for an output, also that it is not an expanded view.
void check_tensor(const Parameter& parameter, const View& view, const Chip& chip);
void check_scalar(const Parameter& parameter, const Scalar& scalar, const Chip& chip);

void check_output_cast(DType result, const Parameter& parameter, const View& output);

// `views` holds the output and then the inputs, and `parameters` their descriptions. The inputs
// must broadcast together, to exactly the output's shape.
void check_broadcast(std::span<const Parameter* const> parameters,
                     std::span<const View* const> views);

}  // namespace foothill::ops
