// Sums, differences and their scaled forms.

struct Add {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other, V alpha) {
    return add_scaled(self, alpha, other);
  }
};
FOOTHILL_POINTWISE(Add, {
    .header = "aclnn_add.h",
    .value = "self + alpha * other",
    .parameters = {input("self", kNumbers),
                   input("other", kNumbers | DTypeSet{c32}).unconfirmed(),
                   coefficient("alpha", kNumbers | DTypeSet{c32}).unconfirmed(),
                   output("out", kNumbers | DTypeSet{c32}).unconfirmed()},
    .in_place = InPlace::const_self,
    // PyTorch adds bool tensors, and its alpha is the integer 1.
    .integer_scales_bool = true,
})

struct Sub {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V other, V alpha) {
    return subtract_scaled(self, alpha, other);
  }
};
FOOTHILL_POINTWISE(Sub, {
    .header = "aclnn_sub.h",
    .value = "self - alpha * other",
    .parameters = {input("self", kNumbers), input("other", kNumbers),
                   coefficient("alpha", kNumbers), output("out", kNumbers)},
})

struct Addcdiv {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V tensor1, V tensor2, V value) {
    return add_scaled(self, value, tensor1 / tensor2);
  }
};
FOOTHILL_POINTWISE(Addcdiv, {
    .header = "aclnn_addcdiv.h",
    .value = "self + value * (tensor1 / tensor2)",
    .parameters = {input("self", kFloats | DTypeSet{s64}),
                   input("tensor1", kFloats | DTypeSet{s64}),
                   input("tensor2", kFloats | DTypeSet{s64}).unconfirmed(),
                   coefficient("value", kReals).unconfirmed(),
                   output("out", kFloats | DTypeSet{s64}).unconfirmed().as_const()},
    .in_place = InPlace::const_self,
})
