#include "backend/cpu/engines/row_kernels.h"
#include "backend/cpu/engines/rows.h"
#include "ops/routine.h"

namespace foothill::ops {
namespace {

enum class RotaryMode : uint8_t { half, interleave, quarter, interleave_half };

void stretch_rotary_table(const Request& call, std::string_view name, const View& x) {
  View& table = call.tensor(name);
  bool fits = table.rank <= x.rank;
  for (int back = 1; fits && back <= table.rank; ++back) {
    const int64_t extent = table.shape[table.rank - back];
    fits = extent == 1 || extent == x.shape[x.rank - back];
  }
  call.require(fits, name, "of a shape that broadcasts to that of x");
  table = table.stretched_to(x);
}

void run_rotary(Run& run, RotaryMode mode) {
  const auto& kernels = cpu::kernels_for<cpu::RowKernels>(run.machine);
  const View& x = run["x"];
  const cpu::RowJob job(run, x, 1);
  const cpu::RowReader<float> cosines(job, run["cos"]);
  const cpu::RowReader<float> sines(job, run["sin"]);
  const int64_t half = job.length / 2;
  cpu::PartBuffers<float> reordered;
  if (mode == RotaryMode::interleave_half) reordered = {job, job.length};
  const auto do_row = [&](int part, int64_t row, float* to, const float* from) {
    const float* const cos = cosines.read(part, row);
    const float* const sin = sines.read(part, row);
    switch (mode) {
      case RotaryMode::half:
        return kernels.rotate_halves(to, from, cos, sin, job.length);
      case RotaryMode::interleave:
        return kernels.rotate_neighbours(to, from, cos, sin, job.length);
      case RotaryMode::quarter:
        kernels.rotate_halves(to, from, cos, sin, half);
        return kernels.rotate_halves(to + half, from + half, cos + half, sin + half, half);
      case RotaryMode::interleave_half:
        for (int64_t i = 0; i < half; ++i) {
          reordered[part][i] = from[2 * i];
          reordered[part][half + i] = from[(2 * i) + 1];
        }
        return kernels.rotate_halves(to, reordered[part], cos, sin, job.length);
    }
  };
  cpu::map_rows<float>(job, run["yOut"], x, do_row);
}

FOOTHILL_ROUTINE(RotaryPositionEmbedding, {
    .header = "aclnn_rotary_position_embedding.h",
    .summary = "yOut = x * cos + rotate(x) * sin, along the last axis",
    .notes = "Mode 0 pairs halves, 1 neighbours and 2 quarters; 3 moves the even elements to the "
             "front and then pairs halves. cos and sin broadcast to x.",
    .parameters = {input("x", kNarrowFloats).unconfirmed(),
                   input("cos", kNarrowFloats).unconfirmed(),
                   input("sin", kNarrowFloats).unconfirmed(), attribute("mode", CType::c_int64),
                   output("yOut", kNarrowFloats).unconfirmed().as_const()},
    .works_in_place = true,
    .plan = [](const Request& call) -> Routine {
      call.require_rank("x", 1, kMaxRank);
      call.require_range("mode", 0, 3);
      const auto mode = static_cast<RotaryMode>(call.integer("mode"));
      const View& x = call.tensor("x");
      const int pieces = mode == RotaryMode::quarter ? 4 : 2;
      call.require(x.shape[x.rank - 1] % pieces == 0, "x",
                   "of a last extent that is a multiple of {}", pieces);
      call.require_shape("yOut", shape_of(x));
      stretch_rotary_table(call, "cos", x);
      stretch_rotary_table(call, "sin", x);
      return [mode](Run& run) { run_rotary(run, mode); };
    },
})

}  // namespace
}  // namespace foothill::ops
