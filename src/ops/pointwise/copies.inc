// Copying, converting, filling and choosing.

FOOTHILL_DTYPES(kStorable, kNumbers | kWideUnsigned)

struct Identity {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self) {
    return self;
  }
};
FOOTHILL_POINTWISE(Copy, Identity, {
    .parameters = {input("source", kStorable), output("out", kStorable)},
    .typing = Typing::cast,
    .shapes = Shapes::stretch,
    .route = [](Call& call) { call.reinterpret_halves("source", "out"); },
})

FOOTHILL_OPERATOR(Cast, {
    .header = "aclnn_cast.h",
    .summary = "out = self as dtype",
    .parameters = {input("self", kStorable), attribute("dtype", CType::data_type).as_const(),
                   output("out", kStorable)},
    .not_listed_for = k310B,
    .shapes = Shapes::equal,
    .route = [](Call& call) {
      const DType out = call.tensor("out").dtype;
      call.require(call.integer("dtype") == info(out).acl, "dtype", "that of out, {} ({})",
                   name_of(out), int{info(out).acl});
      call.forward(formulas::Copy, {"self", "out"});
    },
})

FOOTHILL_OPERATOR(InplaceCopy, {
    .header = "aclnn_copy.h",
    .summary = "selfRef = src",
    .parameters = {updated("selfRef", kStorable), input("src", kStorable)},
    .hazards = {.reused_executor = true},
    .route = [](Call& call) { call.forward(formulas::Copy, {"src", "selfRef"}); },
})

FOOTHILL_POINTWISE(Fill, Identity, {
    .parameters = {scalar("value", Role::value, kStorable), output("out", kStorable)},
    .typing = Typing::cast,
    .shapes = Shapes::stretch,
})

FOOTHILL_OPERATOR(InplaceFillScalar, {
    .header = "aclnn_fill_scalar.h",
    .summary = "selfRef = value",
    .parameters = {updated("selfRef", kNumbers).or_expanded(),
                   scalar("value", Role::value, kNumbers)},
    .not_listed_for = k310B,
    .route = [](Call& call) { call.forward(formulas::Fill, {"value", "selfRef"}); },
})

FOOTHILL_OPERATOR(InplaceFillTensor, {
    .header = "aclnn_fill_tensor.h",
    .summary = "selfRef = the one element of value",
    .parameters = {updated("selfRef", kNumbers).or_expanded(), input("value", kNumbers)},
    .not_listed_for = k310B,
    .route = [](Call& call) {
      View& value = call.tensor("value");
      call.require(value.rank <= 1 && value.count == 1, "value", "0-d, or 1-d with one element");
      value.rank = 0;
      call.forward(formulas::Copy, {"value", "selfRef"});
    },
})

FOOTHILL_OPERATOR(InplaceZero, {
    .header = "aclnn_zero.h",
    .summary = "selfRef = 0",
    .parameters = {updated("selfRef", kNumbers | DTypeSet{u16}).or_expanded()},
    .not_listed_for = k310B,
    .route = [](Call& call) { call.forward(formulas::Fill, {0, "selfRef"}); },
})

FOOTHILL_OPERATOR(InplaceOne, {
    .header = "aclnn_ones.h",
    .summary = "selfRef = 1",
    .parameters = {updated("selfRef", kReals).as_const().or_expanded()},
    .not_listed_for = k310B,
    .route = [](Call& call) { call.forward(formulas::Fill, {1, "selfRef"}); },
})

struct Where {
  template <class V>
  static FOOTHILL_FORMULA V apply(V chosen, V self, V other) {
    return select(chosen != 0, self, other);
  }
};
FOOTHILL_POINTWISE(SWhere, Where, {
    .header = "aclnn_s_where.h",
    .summary = "out = condition ? self : other",
    .parameters = {condition("condition", {boolean, u8}), input("self", kStorable),
                   input("other", kStorable), output("out", kStorable)},
    .not_listed_for = k310B,
    .undocumented = "other out",
})

struct MaskedFill {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V mask, V value) {
    return select(mask != 0, value, self);
  }
};
FOOTHILL_DTYPES(kMaskable, kNarrowFloats | DTypeSet{boolean, s8, s32, s64})
FOOTHILL_POINTWISE(MaskedFill, MaskedFill, {
    .parameters = {input("self", kMaskable), condition("mask", {boolean}),
                   scalar("value", Role::value, kReals), output("out", kMaskable)},
    .shapes = Shapes::stretch,
})

FOOTHILL_OPERATOR(InplaceMaskedFillScalar, {
    .header = "aclnn_masked_fill_scalar.h",
    .summary = "selfRef = mask ? value : selfRef",
    .parameters = {updated("selfRef", kMaskable), condition("mask", {boolean}),
                   scalar("value", Role::value, kMaskable | DTypeSet{f64})},
    .not_listed_for = k310B,
    .route = [](Call& call) {
      call.forward(formulas::MaskedFill, {"selfRef", "mask", "value", "selfRef"});
    },
})

FOOTHILL_POINTWISE(MaskedCopy, Where, {
    .parameters = {condition("mask", {boolean}), input("value", kReals), input("self", kMaskable),
                   output("out", kMaskable)},
    .typing = Typing::cast,
    .shapes = Shapes::stretch,
})

FOOTHILL_OPERATOR(InplaceMaskedFillTensor, {
    .header = "aclnn_masked_fill_tensor.h",
    .summary = "selfRef = mask ? value : selfRef",
    .parameters = {updated("selfRef", kMaskable), condition("mask", {boolean}),
                   input("value", kReals - DTypeSet{u8, s16, f64})},
    .route = [](Call& call) {
      call.forward(formulas::MaskedCopy, {"mask", "value", "selfRef", "selfRef"});
    },
})
