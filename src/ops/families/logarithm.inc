// Logarithms.

struct XLogYScalarOther {
  template <class V>
  static FOOTHILL_FORMULA V apply(V self, V log_other, V at_zero) {
    return select(self == V::constant(0), at_zero, self * log_other);
  }
};
FOOTHILL_POINTWISE(XLogYScalarOther, XLogYScalarOther, {
    .header = "aclnn_x_log_y_scalar_other.h",
    .value = "self * log(other)",
    // The manual omits f64 for other, but that is what torch_npu passes.
    .parameters = {input("self", kReals - DTypeSet{f64}), operand("other", kReals),
                   output("out", kFloats - DTypeSet{f64})},
    .in_place = kSelfRef,
    .typing = Typing::floating,
    .prepare = [](Scalars& scalars) {
      const double other = scalars[0].get<float>();
      scalars[0] = Scalar::of<f64>(std::log(other)).to(f32);
      // As in PyTorch, 0 * log(other) is 0 unless other is NaN.
      scalars[1] = Scalar::of<f64>(std::isnan(other) ? other : 0).to(f32);
    },
})
