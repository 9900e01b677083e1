// What formulas use beyond the operations of a back end's lane type. Like a family, this is
// compiled for each instruction set and for the GPU, and so includes nothing.

// Multiplying a complex infinity by 1 would make a NaN of its other part.
template <class T>
FOOTHILL_FORMULA Lanes<T> scaled(Lanes<T> scale, Lanes<T> value) {
  if constexpr (ComplexElement<T>) {
    return select(scale == Lanes<T>::constant(1), value, scale * value);
  } else {
    return scale * value;
  }
}

// a + scale * b
template <class T>
FOOTHILL_FORMULA Lanes<T> add_scaled(Lanes<T> a, Lanes<T> scale, Lanes<T> b) {
  if constexpr (std::is_floating_point_v<T>) {
    return mul_add(scale, b, a);
  } else {
    return a + scaled(scale, b);
  }
}

// a - scale * b
template <class T>
FOOTHILL_FORMULA Lanes<T> subtract_scaled(Lanes<T> a, Lanes<T> scale, Lanes<T> b) {
  if constexpr (std::is_floating_point_v<T>) {
    return neg_mul_add(scale, b, a);
  } else {
    return a - scaled(scale, b);
  }
}
