// What Map does differently for operands that outgrow a cache, on machines with invented caches.
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "backend/cpu/primitives/map.h"
#include "core/operator.h"

namespace foothill::cpu {
namespace {

template <class T>
Argument matrix(std::vector<T>& storage, aclDataType type, int64_t columns, int64_t pitch,
                int64_t offset) {
  const std::array<int64_t, 2> shape{7, columns};
  const std::array<int64_t, 2> strides{pitch, 1};
  return {.view = View::make(shape, strides, offset, type, ACL_FORMAT_ND, storage.data())};
}

Argument integer(int64_t value) { return {.scalar = Scalar::of<DType::s64>(value)}; }

void run(const char* name, std::vector<Argument> arguments, const InstructionSet* set) {
  const TaskPtr task = find_operator(name)->plan(arguments, default_chip());
  run_pointwise(std::get<PointwiseTask>(task->work), {set, 3, 0});
}

TEST(SharedCache, EachElementIsVisitedOnceInEitherDirection) {
  constexpr int64_t kRows = 1031;
  constexpr int64_t kColumns = 517;
  const Machine machine{available_instruction_sets().front(), 3, int64_t{1} << 30};
  const std::array<int64_t, 2> shape{kRows, kColumns};
  using Strides = std::array<int64_t, 2>;
  for (const Strides strides : {Strides{kColumns, 1}, {kColumns + 1, 1}, {1, kRows}}) {
    std::vector<int32_t> terms(kRows * (kColumns + 1));
    std::iota(terms.begin(), terms.end(), 1);
    std::vector<int32_t> sums(kRows * kColumns);
    const auto view = [&](std::vector<int32_t>& storage, const Strides& own) {
      return Argument{.view = View::make(shape, own, 0, ACL_INT32, ACL_FORMAT_ND, storage.data())};
    };
    std::vector arguments{view(sums, {kColumns, 1}), view(terms, strides), integer(1)};
    const TaskPtr task = find_operator("aclnnInplaceAdd")->plan(arguments, default_chip());
    for (const int turn : {1, 2}) {
      run_pointwise(std::get<PointwiseTask>(task->work), machine);
      ASSERT_EQ(machine.went_backwards, turn == 1);
      for (int64_t i = 0; i < std::ssize(sums); ++i) {
        ASSERT_EQ(sums[i], turn * terms[(i / kColumns * strides[0]) + (i % kColumns * strides[1])]);
      }
    }
  }
}

// The machine has no cache, so small tensors use stores that bypass it.
TEST(CacheBypass, WritesExactlyTheOutputAtEveryAlignment) {
  for (const InstructionSet* set : available_instruction_sets()) {
    for (const int64_t columns : {1, 31, 150, 5003}) {
      for (int64_t offset = 0; offset < 64; offset += columns > 1000 ? 21 : 1) {
        const int64_t pitch = columns + (offset % 2);
        std::vector<int32_t> in(7 * columns);
        std::iota(in.begin(), in.end(), 0);
        std::vector<int32_t> sums((7 * pitch) + 128, -1);
        std::vector<uint8_t> truths(sums.size(), 9);
        auto expected_sums = sums;
        auto expected_truths = truths;
        for (const int32_t i : in) {
          const int64_t place = offset + (i / columns * pitch) + (i % columns);
          expected_sums[place] = 3 * i;
          expected_truths[place] = i <= 3 * columns ? 1 : 0;
        }
        const Argument self = matrix(in, ACL_INT32, columns, columns, 0);
        run("aclnnAdd", {self, self, integer(2), matrix(sums, ACL_INT32, columns, pitch, offset)},
            set);
        run("aclnnLeScalar",
            {self, integer(3 * columns), matrix(truths, ACL_BOOL, columns, pitch, offset)}, set);
        ASSERT_EQ(sums, expected_sums) << set->name << ' ' << columns << ' ' << offset;
        ASSERT_EQ(truths, expected_truths) << set->name << ' ' << columns << ' ' << offset;
      }
    }
  }
}

}  // namespace
}  // namespace foothill::cpu
