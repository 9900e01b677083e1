#include "backend/cpu/primitives/reduce.h"
#include "backend/cpu/simd/reductions.h"

namespace foothill::cpu {

void CpuEncoder::check(const Check& check) {
  struct Offender {
    int64_t place;  // It is negative if there is none.
    int64_t value;
  };
  const auto are_within = kernels_for<ReductionKernels>(machine).are_within;
  const auto find = [&check, are_within](const int64_t* values, int64_t count, int64_t first) {
    const bool is_clean =
        are_within(values, count, check.low, static_cast<uint64_t>(check.high) - 1);
    for (int64_t i = 0; i < count && !is_clean; ++i) {
      const int64_t value = values[i];
      if ((value < check.low || value >= check.high) && value != check.exempt) {
        return Offender{first + i, value};
      }
    }
    return Offender{-1, 0};
  };
  Offender found{};
  summarise_rows<int64_t>(
      *this, {check.values, check.values.rank}, find,
      [](Offender earlier, Offender later) { return earlier.place >= 0 ? earlier : later; },
      [&](int64_t, Offender offender) { found = offender; });
  if (found.place < 0) return;
  fail(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "{}", check.message(found.place, found.value));
}

}  // namespace foothill::cpu
