// Sums and differences.

struct Add {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other, V alpha) {
    return add_scaled(self, alpha, other);
  }
};
FOOTHILL_POINTWISE(Add, Add, {
    .header = "aclnn_add.h",
    .not_listed_for = kInference | k200I,
    .value = "self + alpha * other",
    .parameters = {input("self", kNumbers),
                   input("other", kNumbers | DTypeSet{c32}).unconfirmed(),
                   coefficient("alpha", kNumbers | DTypeSet{c32}).unconfirmed(),
                   output("out", kNumbers | DTypeSet{c32}).unconfirmed()},
    .in_place = kConstSelfRef,
    // PyTorch adds bool tensors, and its alpha is the integer 1.
    .integer_scales_bool = true,
})

FOOTHILL_POINTWISE(Adds, Add, {
    .header = "aclnn_add.h",
    .not_listed_for = k200I,
    .value = "self + alpha * other",
    .parameters = {input("self", kNumbers), operand("other", kNumbers),
                   coefficient("alpha", kNumbers).unconfirmed(),
                   output("out", kNumbers).unconfirmed()},
    .in_place = {"selfRef", true, kComplexes, kInference},
    .integer_scales_bool = true,
})

struct AddToScalar {
  template <class V>
  static FOOTHILL_FORMULA V apply(V other, V self, V alpha) {
    return add_scaled(self, alpha, other);
  }
};
FOOTHILL_POINTWISE(AddV3, AddToScalar, {
    .header = "aclnn_add_v3.h",
    .value = "self + alpha * other",
    .parameters = {operand("self", kNumbers).unconfirmed(), input("other", kNumbers).unconfirmed(),
                   coefficient("alpha", kNumbers).unconfirmed(),
                   output("out", kNumbers).unconfirmed()},
    .integer_scales_bool = true,
})

struct AddRelu {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other, V alpha) {
    return at_least(add_scaled(self, alpha, other), 0);
  }
};
FOOTHILL_POINTWISE(AddRelu, AddRelu, {
    .header = "aclnn_add_relu.h",
    .not_listed_for = kInference | k200I,
    .value = "max(self + alpha * other, 0)",
    .parameters = {input("self", kIntegers | kFloats).unconfirmed(),
                   input("other", kIntegers | kFloats).unconfirmed(),
                   coefficient("alpha", kReals).unconfirmed().as_mutable(),
                   output("out", kIntegers | kFloats).unconfirmed()},
    .in_place = kSelfRef,
})

struct Sub {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other, V alpha) {
    return subtract_scaled(self, alpha, other);
  }
};
FOOTHILL_POINTWISE(Sub, Sub, {
    .header = "aclnn_sub.h",
    .not_listed_for = kInference,
    .value = "self - alpha * other",
    .parameters = {input("self", kNumbers), input("other", kNumbers),
                   coefficient("alpha", kNumbers), output("out", kNumbers)},
    .in_place = kSelfRef,
})

FOOTHILL_POINTWISE(Subs, Sub, {
    .header = "aclnn_sub.h",
    .not_listed_for = k200I,
    .value = "self - alpha * other",
    .parameters = {input("self", kNumbers), operand("other", kNumbers).unconfirmed(),
                   coefficient("alpha", kNumbers).unconfirmed(),
                   output("out", kNumbers).unconfirmed()},
    .in_place = kSelfRef,
})

FOOTHILL_DTYPES(kSubtractable, kNumbers - DTypeSet{boolean})

FOOTHILL_FORWARDED(Rsub, {
    .header = "aclnn_rsub.h",
    .not_listed_for = kInference | k200I,
    .value = "other - alpha * self",
    .parameters = {input("self", kSubtractable), input("other", kSubtractable),
                   coefficient("alpha", kSubtractable), output("out", kSubtractable)},
    .route = [](Call& call) { call.forward("Sub", {"other", "self", "alpha", "out"}); },
})

struct SubFromScalar {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other, V alpha) {
    return subtract_scaled(other, alpha, self);
  }
};
FOOTHILL_POINTWISE(Rsubs, SubFromScalar, {
    .header = "aclnn_rsub.h",
    .not_listed_for = k200I,
    .value = "other - alpha * self",
    .parameters = {input("self", kSubtractable), operand("other", kSubtractable),
                   coefficient("alpha", kSubtractable), output("out", kSubtractable)},
})

struct Plus {
  template <class V>
  static FOOTHILL_FORMULA V apply(V a, V b) {
    return a + b;
  }
};
FOOTHILL_DTYPES(kSummable, {u8, s8, s32, f16, f32})
FOOTHILL_POINTWISE(Plus, Plus, {
    .parameters = {input("a", kSummable), input("b", kSummable), output("out", kSummable)},
})

FOOTHILL_FORWARDED(Sum, {
    .header = "aclnn_sum.h",
    .not_listed_for = kInference | k200I,
    .value = "tensors[0] + tensors[1] + ...",
    .parameters = {input_list("tensors", kSummable), output("out", kSummable).like_first()},
    .route = [](Call& call) { call.fold("Plus", "tensors", "out"); },
})
