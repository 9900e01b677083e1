#include <cstring>

#include "backend/cpu/parallel.h"
#include "ops/routine.h"

namespace foothill::ops {
namespace {

enum class KeptTriangle : uint8_t { lower, upper };

// Zeros are stored, not multiplied in, since the rest may hold infinities.
void clear_outside_triangle(const Run& run, const View& view, KeptTriangle kept, int64_t diagonal) {
  const int last = view.rank - 1;
  const int64_t rows = view.shape[last - 1];
  const int64_t columns = view.shape[last];
  const int64_t size = size_of(view.dtype);
  const int64_t step = columns > 1 ? view.strides[last] * size : size;
  const bool is_lower = kept == KeptTriangle::lower;
  // The first column right of the boundary, in row 0.
  const int64_t first_edge = std::clamp(diagonal, -rows, columns) + (is_lower ? 1 : 0);
  const auto clear_rows = [=](int, int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t edge = std::clamp<int64_t>(first_edge + (row % rows), 0, columns);
      const int64_t start = is_lower ? edge : 0;
      const int64_t count = is_lower ? columns - edge : edge;
      std::byte* const to =
          first_element(view) + (distance_to(view, last, row) * size) + (start * step);
      if (step == size) {
        std::memset(to, 0, count * size);
      } else {
        for (int64_t i = 0; i < count; ++i) std::memset(to + (i * step), 0, size);
      }
    }
  };
  const int threads = run.machine.threads;
  cpu::parallel_for(threads, cpu::useful_threads(view.count * size, threads), view.count / columns,
                    clear_rows);
}

Routine plan_triangle(const Request& call, std::string_view self, std::string_view out,
                      KeptTriangle kept) {
  call.require_rank(self, 2, kMaxRank);
  call.require_shape(out, shape_of(call.tensor(self)));
  return [self, out, kept, diagonal = call.integer("diagonal")](Run& run) {
    run.copy(run[out], run[self]);
    clear_outside_triangle(run, run[out], kept, diagonal);
  };
}

constexpr DTypeSet kTriangleTypes = kReals | kWideUnsigned;

FOOTHILL_ROUTINE(Tril, {
    .header = "aclnn_tril.h",
    .summary = "out = tril(self, diagonal)",
    .parameters = {input("self", kTriangleTypes | kComplexes).unconfirmed(),
                   attribute("diagonal", CType::c_int64),
                   output("out", kTriangleTypes | kComplexes).like_first().unconfirmed()},
    .works_in_place = true,
    .plan = [](const Request& call) { return plan_triangle(call, "self", "out", KeptTriangle::lower); },
})

FOOTHILL_ROUTINE(Triu, {
    .header = "aclnn_triu.h",
    .summary = "out = triu(self, diagonal)",
    .parameters = {input("self", kTriangleTypes), attribute("diagonal", CType::c_int64),
                   output("out", kTriangleTypes).like_first()},
    .works_in_place = true,
    .plan = [](const Request& call) { return plan_triangle(call, "self", "out", KeptTriangle::upper); },
})

FOOTHILL_ROUTINE(InplaceTriu, {
    .header = "aclnn_triu.h",
    .summary = "selfRef = triu(selfRef, diagonal)",
    .parameters = {updated("selfRef", kTriangleTypes), attribute("diagonal", CType::c_int64)},
    .plan = [](const Request& call) { return plan_triangle(call, "selfRef", "selfRef", KeptTriangle::upper);
    },
})

}  // namespace
}  // namespace foothill::ops
