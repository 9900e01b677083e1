// The larger or smaller of values. A NaN on any side gives NaN.

FOOTHILL_DTYPES(kListTypes, kNarrowFloats | DTypeSet{s8, s32, s64})
FOOTHILL_DTYPES(kClampable, kIntegers | kFloats)

struct Maximum {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other) {
    return maximum(self, other);
  }
};
FOOTHILL_POINTWISE(Maximum, Maximum, {
    .header = "aclnn_maximum.h",
    .not_listed_for = k200I,
    .value = "max(self, other)",
    .parameters = {input("self", kReals), input("other", kReals), output("out", kReals)},
})

FOOTHILL_FORWARDED(MaxN, {
    .header = "aclnn_maxn.h",
    .not_listed_for = k200I,
    .value = "max(tensors[0], tensors[1], ...)",
    .parameters = {input_list("tensors", kListTypes), output("out", kListTypes).like_first()},
    .route = [](Call& call) { call.fold("Maximum", "tensors", "out"); },
})

struct Minimum {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other) {
    return minimum(self, other);
  }
};
FOOTHILL_POINTWISE(Minimum, Minimum, {
    .header = "aclnn_minimum.h",
    .not_listed_for = k200I,
    .value = "min(self, other)",
    .parameters = {input("self", kReals), input("other", kReals), output("out", kReals)},
})

FOOTHILL_FORWARDED(MinN, {
    .header = "aclnn_minn.h",
    .not_listed_for = k200I,
    .value = "min(tensors[0], tensors[1], ...)",
    .parameters = {input_list("tensors", kListTypes), output("out", kListTypes).like_first()},
    .route = [](Call& call) { call.fold("Minimum", "tensors", "out"); },
})

FOOTHILL_POINTWISE(ClampMin, Maximum, {
    .header = "aclnn_clamp.h",
    .not_listed_for = k200I,
    .value = "max(self, clipValueMin)",
    .parameters = {input("self", kClampable), scalar("clipValueMin", Role::limit, kClampable),
                   output("out", kClampable).like_first()},
})

FOOTHILL_POINTWISE(ClampMax, Minimum, {
    .header = "aclnn_clamp.h",
    .not_listed_for = k200I,
    .value = "min(self, clipValueMax)",
    .parameters = {input("self", kClampable),
                   scalar("clipValueMax", Role::limit, kReals).unconfirmed(),
                   output("out", kClampable).unconfirmed()},
    .in_place = kConstSelfRef,
})

FOOTHILL_FORWARDED(ClampMinTensor, {
    .header = "aclnn_clamp.h",
    .not_listed_for = kInference | k200I,
    .value = "max(self, clipValueMin)",
    .parameters = {input("self", kReals).unconfirmed(),
                   input("clipValueMin", kReals).unconfirmed(),
                   output("out", kReals).unconfirmed()},
    .in_place = kSelfRef,
    .route = [](Call& call) { call.forward("Maximum", {"self", "clipValueMin", "out"}); },
})

FOOTHILL_FORWARDED(ClampMaxTensor, {
    .header = "aclnn_clamp.h",
    .not_listed_for = kInference | k200I,
    .value = "min(self, max)",
    .parameters = {input("self", kReals).unconfirmed(), input("max", kReals).unconfirmed(),
                   output("out", kReals).unconfirmed()},
    .in_place = kSelfRef,
    .route = [](Call& call) { call.forward("Minimum", {"self", "max", "out"}); },
})

// The manual's order, in which the lower bound wins.
struct Clamp {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V low, V high) {
    return maximum(minimum(self, high), low);
  }
};
FOOTHILL_POINTWISE(Clamp, Clamp, {
    .header = "aclnn_clamp.h",
    .not_listed_for = k200I,
    .value = "max(min(self, clipValueMax), clipValueMin)",
    .parameters = {input("self", kClampable),
                   scalar("clipValueMin", Role::limit, kClampable).optional(),
                   scalar("clipValueMax", Role::limit, kClampable).optional(),
                   output("out", kClampable)},
    .route = [](Call& call) {
      call.require_either("clipValueMin", "clipValueMax");
      if (!call.has("clipValueMin")) call.forward("ClampMax", {"self", "clipValueMax", "out"});
      if (!call.has("clipValueMax")) call.forward("ClampMin", {"self", "clipValueMin", "out"});
    },
})

FOOTHILL_POINTWISE(ClampTensor, Clamp, {
    .header = "aclnn_clamp.h",
    .not_listed_for = k200I,
    .value = "max(min(self, clipValueMax), clipValueMin)",
    .parameters = {input("self", kClampable), input("clipValueMin", kClampable).optional(),
                   input("clipValueMax", kClampable).optional(),
                   output("out", kClampable).unconfirmed()},
    .route = [](Call& call) {
      call.require_either("clipValueMin", "clipValueMax");
      if (!call.has("clipValueMin")) call.forward("Minimum", {"self", "clipValueMax", "out"});
      if (!call.has("clipValueMax")) call.forward("Maximum", {"self", "clipValueMin", "out"});
    },
})
