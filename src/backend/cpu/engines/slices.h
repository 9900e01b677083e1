// Gathers and scatters the slices of a tensor along one axis. It knows element sizes, not dtypes.
#pragma once

#include "backend/cpu/run.h"

namespace foothill::cpu {

// The elements of an s32 or s64 parameter in row-major order, as positions on an axis of `extent`.
// One that is out of range fails the task. Negative ones count from the end if they are allowed.
std::span<int64_t> read_positions(Run& run, std::string_view name, int64_t extent,
                                  bool allows_negative = false);

// In both, `to` and `from` share no byte, and have one dtype and equal extents off `axis`.

// Slice i of `to` becomes slice positions[i] of `from`.
void gather_slices(const Run& run, const View& to, const View& from, int axis,
                   std::span<const int64_t> positions);
// Slice positions[i] of `to` becomes slice i of `from`. Among equal positions the last wins.
void scatter_slices(const Run& run, const View& to, const View& from, int axis,
                    std::span<const int64_t> positions);

}  // namespace foothill::cpu
