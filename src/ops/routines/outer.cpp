#include "core/promotion.h"
#include "ops/routine.h"

namespace foothill::ops {
namespace {

FOOTHILL_ROUTINE(Ger, {
    .header = "aclnn_ger.h",
    .summary = "out[i, j] = self[i] * vec2[j]",
    .parameters = {input("self", kNumbers - DTypeSet{bf16}), input("vec2", kNumbers - DTypeSet{bf16}),
                   output("out", kNumbers - DTypeSet{bf16})},
    .plan = [](const Request& call) -> Routine {
      call.require_rank("self", 1, 1);
      call.require_rank("vec2", 1, 1);
      const View& self = call.tensor("self");
      const View& vec2 = call.tensor("vec2");
      call.require_shape("out", {self.count, vec2.count});
      call.require_cast(promote(self.dtype, vec2.dtype), "out");
      return [](Run& run) {
        run.apply("Mul", {with_new_axis(run["self"], 1), run["vec2"], run["out"]});
      };
    },
})

}  // namespace
}  // namespace foothill::ops
