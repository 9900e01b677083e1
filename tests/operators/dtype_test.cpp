// Every combination of dtypes is accepted or refused as the reference says, and gives its bits.
#include <set>

#include "operators/generator.h"

namespace foothill::test {
namespace {

// All calls, in place too, whose tensors take their dtypes from these lists.
std::vector<Call> tensor_combinations(const Description& op, const std::vector<Types>& inputs,
                                      const Types& outputs, int64_t length) {
  std::vector<Call> calls{{&op}};
  for (const Types& types : inputs) {
    std::vector<Call> longer;
    for (const Call& call : calls) {
      for (const Type type : types) {
        longer.emplace_back(call).inputs.push_back(TensorView::dense(type, {length}));
      }
    }
    calls = std::move(longer);
  }
  const size_t in_place = calls.size();
  for (size_t i = 0; i < in_place; ++i) {
    for (const Type type : outputs) {
      Call call = calls[i];
      call.out = TensorView::dense(type, {length});
      calls.push_back(std::move(call));
    }
  }
  return calls;
}

// Picks the calls that bring a formula in a new type, or a new conversion on the way in or out.
class Novelty {
 public:
  bool is_new(const Call& call) {
    const size_t before = seen_.size();
    const std::string promoted = name(*call.promoted());
    seen_.insert(call.op->name + " in " + promoted);
    for (const TensorView& input : call.inputs) seen_.insert(name(input.type) + " to " + promoted);
    seen_.insert((call.op->gives_bool ? "bool" : promoted) + " to " + name(call.output().type));
    return seen_.size() != before;
  }

 private:
  std::set<std::string> seen_;
};

ON_EACH_INSTRUCTION_SET(Dtypes);

TEST_P(Dtypes, EveryAcceptedCombinationGivesTheReferenceBits) {
  Generator generator(11);
  Novelty novelty;
  for (const Description& op : descriptions()) {
    int checked = 0;
    for (Call call : tensor_combinations(op, op.input_types, op.output_types, 141)) {
      call.separate();
      // With several inputs, each of the many calls tries a few scalars.
      const bool sample = op.input_types.size() > 1;
      for (const Type type : op.scalar_types) {
        call.scalar = {type, generator.number(type)};
        if (!call.promoted() || (sample && type != boolean && !generator.one_in(6))) continue;
        if (draws_few_dtypes() && !novelty.is_new(call)) continue;
        ASSERT_TRUE(matches_reference(call, generator.block_for(call)));
        ++checked;
      }
    }
    EXPECT_GT(checked, draws_few_dtypes() ? 2 : 250) << op.name;
  }
}

struct Family {
  const char* chip;
  bool has_bf16;
};

class Chips : public testing::TestWithParam<Family> {};
INSTANTIATE_TEST_SUITE_P(Families, Chips,
                         testing::Values(Family{"Ascend910B", false}, Family{"Ascend310P3", false},
                                         Family{"Ascend310B4", false}, Family{"Ascend910B3", true},
                                         Family{"Ascend910_9391", true}),
                         [](const auto& test) { return test.param.chip; });

TEST_P(Chips, AcceptExactlyTheListedCombinations) {
  const Session session(Variables{{"FOOTHILL_SOC", GetParam().chip}});
  Generator generator(12);
  for (const Description& op : descriptions()) {
    // Of three inputs, one has any dtype and the others listed ones.
    const size_t inputs = op.input_types.size();
    for (size_t free = 0; free < (inputs < 3 ? 1 : inputs); ++free) {
      std::vector<Types> types = inputs < 3 ? std::vector(inputs, all_types()) : op.input_types;
      types[free] = all_types();
      int accepted = 0;
      for (Call call : tensor_combinations(op, types, all_types(), 2)) {
        for (const Type scalar : all_types()) {
          if (inputs > 1 && !generator.one_in(4)) continue;
          call.scalar = {scalar, 1};
          const bool valid = call.promoted(GetParam().has_bf16).has_value();
          ASSERT_EQ(BoundCall(call, nullptr).plan(), valid ? 0 : 161002) << call.describe();
          accepted += valid ? 1 : 0;
        }
      }
      EXPECT_GT(accepted, 100) << op.name;
    }
  }
}

}  // namespace
}  // namespace foothill::test
