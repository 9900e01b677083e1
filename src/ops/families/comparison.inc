// Comparisons.

struct LeScalar {
  template <class V>
  static FOOTHILL_FORMULA auto apply(V self, V other) {
    return self <= other;
  }
};
FOOTHILL_POINTWISE(LeScalar, {
    .header = "aclnn_le_scalar.h",
    .value = "self <= other",
    .parameters = {input("self", kReals | DTypeSet{u16}),
                   operand("other", kReals | DTypeSet{u16}),
                   output("out", kNumbers | kWideUnsigned)},
    .typing = Typing::comparison,
})
