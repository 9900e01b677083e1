// Each bad call gets its status and a message that names the cause, for every operator and form.
#include "operators/call.h"

namespace foothill::test {
namespace {

class Refusals : public testing::Test {
 protected:
  // Calls visitor(call, view, name) for each tensor of a valid f32 call of each operator.
  template <class Visitor>
  void for_each_tensor(const Visitor& visitor) {
    for (const Call& valid : valid_calls()) {
      const size_t inputs = valid.inputs.size();
      for (size_t i = 0; i < inputs + (valid.out ? 1 : 0); ++i) {
        Call call = valid;
        std::string name = i < inputs ? call.op->parameter_names[i] : "out";
        if (i == 0 && !call.out) name = "selfRef";
        SCOPED_TRACE(name + " of " + call.describe());
        visitor(call, i < inputs ? call.inputs[i] : call.out.value(), name);
      }
    }
  }

  static std::vector<Call> valid_calls() {
    std::vector<Call> calls;
    const TensorView view = TensorView::dense(f32, {2, 3});
    for (const Description& op : descriptions()) {
      calls.push_back({&op, std::vector(op.input_types.size(), view), {f64, 2}, view});
      calls.push_back({&op, std::vector(op.input_types.size(), view), {f64, 2}});
    }
    return calls;
  }

  static std::string function(const Call& call) {
    return (call.out ? "aclnn" : "aclnnInplace") + call.op->name;
  }

  aclnnStatus plan(const Call& call) { return BoundCall(call, memory_.get()).plan(); }

 private:
  Session session_;
  std::shared_ptr<std::byte> memory_ = device_memory(256);
};

TEST_F(Refusals, NullArgumentsWinOverOtherFaults) {
  for (Call call : valid_calls()) {
    call.inputs.back().type = u64;
    const BoundCall bound(call, nullptr);
    const auto& phase_one = call.entry_points().phase_one;
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    const auto check = [&](const Handles& handles, const std::string& name) {
      EXPECT_TRUE(
          refused(phase_one(handles, &size, &executor), 161001, {"EZ1001", function(call), name}));
    };
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      Handles handles = bound.handles;
      handles.inputs[i] = nullptr;
      check(handles, call.op->parameter_names[i]);
    }
    check({bound.handles.inputs, nullptr, bound.handles.out},
          call.op->parameter_names[call.inputs.size()]);
    if (call.out) check({bound.handles.inputs, bound.handles.scalar, nullptr}, "out");
    EXPECT_TRUE(refused(phase_one(bound.handles, nullptr, &executor), 161001, {"workspaceSize"}));
    EXPECT_TRUE(refused(phase_one(bound.handles, &size, nullptr), 161001, {"executor"}));
    EXPECT_EQ(executor, nullptr);
  }
}

TEST_F(Refusals, DtypesOutsideTheList) {
  for_each_tensor([&](const Call& call, TensorView& view, const std::string& name) {
    view.type = ACL_INT4;
    EXPECT_TRUE(refused(plan(call), 161002,
                        {function(call), name + " not implemented for DT_INT4", "DT_FLOAT,"}));
    view.type = static_cast<Type>(55);
    EXPECT_TRUE(refused(plan(call), 161002, {name, "55"}));
  });
}

TEST_F(Refusals, RankNine) {
  for_each_tensor([&](const Call& call, TensorView& view, const std::string& name) {
    view = TensorView::dense(f32, {1, 1, 1, 1, 1, 1, 1, 2, 3});
    EXPECT_TRUE(refused(plan(call), 161002, {function(call), name, "rank 9", "at most 8"}));
  });
}

TEST_F(Refusals, SizesThatOverflow) {
  for_each_tensor([&](const Call& call, TensorView& view, const std::string& name) {
    for (const TensorView& huge :
         {TensorView{f32, {int64_t{1} << 32, int64_t{1} << 32}, {1, 1}},
          TensorView{f32, {INT64_MAX, 2}, {2, 1}}, TensorView{f32, {2, 3}, {INT64_MAX, INT64_MAX}},
          TensorView{f32, {2, 3}, {3, 1}, INT64_MAX}}) {
      view = huge;
      EXPECT_TRUE(refused(plan(call), 161002, {function(call), name, "overflows", "2^48"}));
    }
  });
}

TEST_F(Refusals, WrongShapes) {
  for_each_tensor([&](const Call& call, TensorView& view, const std::string& name) {
    if (!call.out && call.inputs.size() == 1) return;
    for (const Shape& shape : {Shape{2, 4}, Shape{2, 0}, Shape{3, 2}}) {
      view = TensorView::dense(f32, shape);
      EXPECT_TRUE(refused(plan(call), 161002, {function(call), name, "[2, 3]", "broadcast"}));
    }
  });
}

TEST_F(Refusals, OutputsAreNeitherStretchedNorResized) {
  for (Call call : valid_calls()) {
    if (!call.out && call.inputs.size() == 1) continue;
    (call.out ? *call.out : call.inputs[0]) = TensorView::dense(f32, {1, 3});
    EXPECT_TRUE(refused(plan(call), 161002, {"has shape [1, 3], but must have [2, 3]"}));
    if (!call.out) continue;
    call.out = TensorView::dense(f32, {1, 2, 3});
    EXPECT_TRUE(refused(plan(call), 161002, {"has shape [1, 2, 3], but must have [2, 3]"}));
  }
}

TEST_F(Refusals, OnlyInputsMayBeExpanded) {
  for_each_tensor([&](const Call& call, TensorView& view, const std::string& name) {
    view.strides = {0, 1};
    if (&view == &call.output()) {
      EXPECT_TRUE(refused(plan(call), 161002, {function(call), name, "stride 0"}));
    } else {
      EXPECT_OK(plan(call));
    }
  });
}

TEST_F(Refusals, TiledFormatsButNotLabels) {
  for_each_tensor([&](const Call& call, TensorView& view, const std::string& name) {
    for (const int format : {0, 1, 2, 16, 27, 30, 35, 47}) {
      view.format = static_cast<aclFormat>(format);
      EXPECT_OK(plan(call));
    }
    for (const int format : {-1, 3, 4, 12, 29, 32, 33, 50, 51, 52, 53, 54, 60}) {
      view.format = static_cast<aclFormat>(format);
      EXPECT_TRUE(
          refused(plan(call), 161002, {name, "format " + std::to_string(format), "ACL_FORMAT_ND"}));
    }
  });
}

TEST_F(Refusals, MisalignedData) {
  for_each_tensor([&](const Call& call, TensorView& view, const std::string& name) {
    view.base = 2;
    EXPECT_TRUE(refused(plan(call), 161002, {function(call), name, "multiple of 4 bytes"}));
  });
}

TEST_F(Refusals, NullDataUnlessEmpty) {
  for (Call call : valid_calls()) {
    EXPECT_TRUE(
        refused(BoundCall(call, nullptr).run(), 161001, {function(call), "tensorData is null"}));
    const TensorView empty{f32, {INT64_MAX, 0, INT64_MAX}, {0, 0, INT64_MAX}, INT64_MAX};
    for (TensorView& input : call.inputs) input = empty;
    if (call.out) call.out = empty;
    EXPECT_OK(BoundCall(call, nullptr).run());
  }
}

TEST_F(Refusals, ExplainPromotionAndCasts) {
  const auto one = [](Type type) { return TensorView::dense(type, {1}); };
  EXPECT_TRUE(
      refused(plan({&description("Sub"), {one(s32), one(f32)}, {s64, 1}}), 161002,
              {"can't be cast to the desired output type", "DT_FLOAT", "DT_INT32", "selfRef"}));
  EXPECT_TRUE(refused(plan({&description("Sub"), {one(s32), one(s32)}, {f64, 1}}), 161002,
                      {"alpha is DT_DOUBLE", "DT_INT32"}));
  EXPECT_TRUE(refused(plan({&description("LeScalar"), {one(u16)}, {f64, 1}, one(boolean)}), 161002,
                      {"self DT_UINT16 and other DT_DOUBLE have no promoted type"}));
}

TEST(ChipRefusals, NameTheChipAndTheSetting) {
  const Session session(Variables{{"FOOTHILL_SOC", "Ascend310P3"}});
  const Call call{&description("LeScalar"), {TensorView::dense(bf16, {1})}, {f64, 1}};
  EXPECT_TRUE(refused(BoundCall(call, nullptr).plan(), 161002,
                      {"selfRef not implemented for DT_BFLOAT16", "Ascend310P3", "FOOTHILL_SOC"}));
}

}  // namespace
}  // namespace foothill::test
