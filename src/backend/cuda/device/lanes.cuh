// The GPU's lane type: one element, with the operations and the results of the CPU's vectors.

template <class T>
struct Lanes {
  template <class Number>
  static __forceinline__ Lanes constant(Number value) {
    return {cast<T>(value)};
  }

  T raw;  // A Bool holds 0 or 1.
};

// The result of a comparison.
template <class T>
struct Truths {
  bool raw;
};

// ---- Arithmetic. Integers wrap. For bool, the result is whether the integer one is non-zero.

// Signed overflow is undefined, and so is that of the int to which narrower types are promoted.
template <class T>
__forceinline__ auto wrapping(T value) {
  if constexpr (!std::is_integral_v<T>) {
    return value;
  } else if constexpr (sizeof(T) == 8) {
    return static_cast<uint64_t>(value);
  } else {
    return static_cast<uint32_t>(value);
  }
}

template <class T>
__forceinline__ Lanes<T> operator+(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_same_v<T, Bool>) {
    return {{static_cast<uint8_t>(a.raw.byte | b.raw.byte)}};
  } else if constexpr (ComplexElement<T>) {
    return {{a.raw.real + b.raw.real, a.raw.imag + b.raw.imag}};
  } else {
    return {static_cast<T>(wrapping(a.raw) + wrapping(b.raw))};
  }
}

template <class T>
__forceinline__ Lanes<T> operator-(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_same_v<T, Bool>) {
    return {{static_cast<uint8_t>(a.raw.byte ^ b.raw.byte)}};
  } else if constexpr (ComplexElement<T>) {
    return {{a.raw.real - b.raw.real, a.raw.imag - b.raw.imag}};
  } else {
    return {static_cast<T>(wrapping(a.raw) - wrapping(b.raw))};
  }
}

template <class T>
__forceinline__ Lanes<T> operator*(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_same_v<T, Bool>) {
    return {{static_cast<uint8_t>(a.raw.byte & b.raw.byte)}};
  } else if constexpr (ComplexElement<T>) {
    return {{(a.raw.real * b.raw.real) - (a.raw.imag * b.raw.imag),
             (a.raw.real * b.raw.imag) + (a.raw.imag * b.raw.real)}};
  } else {
    return {static_cast<T>(wrapping(a.raw) * wrapping(b.raw))};
  }
}

// Integers truncate: x / 0 is 0, and MIN / -1 wraps to MIN.
template <class T>
__forceinline__ Lanes<T> operator/(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_integral_v<T>) {
    if (b.raw == 0) return {0};
    if (b.raw == -1) return Lanes<T>{0} - a;
  }
  return {static_cast<T>(a.raw / b.raw)};
}

// ---- Comparisons. Each is false if either side is NaN.

template <class T>
__forceinline__ Truths<T> operator==(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_same_v<T, Bool>) {
    return {a.raw.byte == b.raw.byte};
  } else if constexpr (ComplexElement<T>) {
    return {a.raw.real == b.raw.real && a.raw.imag == b.raw.imag};
  } else {
    return {a.raw == b.raw};
  }
}

template <class T>
__forceinline__ Truths<T> operator<=(Lanes<T> a, Lanes<T> b) {
  if constexpr (std::is_same_v<T, Bool>) {
    return {a.raw.byte <= b.raw.byte};
  } else {
    return {a.raw <= b.raw};
  }
}

template <class T>
__forceinline__ Lanes<T> select(Truths<T> condition, Lanes<T> yes, Lanes<T> no) {
  return condition.raw ? yes : no;
}

// ---- a * b + c and c - a * b, rounded once.

__forceinline__ Lanes<float> mul_add(Lanes<float> a, Lanes<float> b, Lanes<float> c) {
  return {__fmaf_rn(a.raw, b.raw, c.raw)};
}

__forceinline__ Lanes<double> mul_add(Lanes<double> a, Lanes<double> b, Lanes<double> c) {
  return {__fma_rn(a.raw, b.raw, c.raw)};
}

template <class T>
__forceinline__ Lanes<T> neg_mul_add(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return mul_add(Lanes<T>{-a.raw}, b, c);
}
