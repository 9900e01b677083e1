// The type that formulas compute with, and its operators. `Raw` is a SIMD vector on the CPU and one
// number on a GPU; backend/cpu/simd/raw-inl.h and backend/cuda/device/raw.cuh supply it, and the
// few operations that they spell differently. Nothing here traps or is undefined, on any value.

template <class T>
concept Number = std::is_floating_point_v<T> || std::is_integral_v<T>;

// T is a working type: Bool, an integer, float, double, or a Complex of the last two.
template <class T>
struct Lanes {
  using Element = T;
  static constexpr bool kBoolean = std::is_same_v<T, Bool>;
  static constexpr bool kInteger = std::is_integral_v<T>;
  static constexpr bool kFloating = std::is_floating_point_v<T>;
  static constexpr bool kComplex = ComplexElement<T>;
  static constexpr bool kUnsigned = kBoolean || (kInteger && Lane<T>(-1) > Lane<T>(0));

  template <class Value>
  static FOOTHILL_FORMULA Lanes constant(Value value) {
    return {raw_constant(cast<T>(value))};
  }

  Raw<T> raw;  // A Bool holds 0 or 1.
};

// The result of a comparison. Types whose lanes have one size share it.
template <class Signed>
struct TruthsOfSize {
  Mask<Signed> raw;
};
template <class T>
using Truths = TruthsOfSize<SignedLike<Lane<T>>>;

// Lets a function take plain numbers for all but one of its arguments.
template <class First, class... Rest>
struct FirstLanes : FirstLanes<Rest...> {};
template <class T, class... Rest>
struct FirstLanes<Lanes<T>, Rest...> {
  using Type = Lanes<T>;
};
template <class... Arguments>
using LanesAmong = typename FirstLanes<Arguments...>::Type;

template <class V, class Argument>
FOOTHILL_FORMULA V as_lanes(Argument argument) {
  if constexpr (Number<Argument>) {
    return V::constant(argument);
  } else {
    return argument;
  }
}

// ---- Truths

template <class S>
FOOTHILL_FORMULA TruthsOfSize<S> operator&&(TruthsOfSize<S> a, TruthsOfSize<S> b) {
  return {Mask<S>(a.raw & b.raw)};
}
template <class S>
FOOTHILL_FORMULA TruthsOfSize<S> operator||(TruthsOfSize<S> a, TruthsOfSize<S> b) {
  return {Mask<S>(a.raw | b.raw)};
}
template <class S>
FOOTHILL_FORMULA TruthsOfSize<S> operator^(TruthsOfSize<S> a, TruthsOfSize<S> b) {
  return {Mask<S>(a.raw ^ b.raw)};
}
template <class S>
FOOTHILL_FORMULA TruthsOfSize<S> operator!(TruthsOfSize<S> a) {
  return {raw_not(a.raw)};
}

// For skipping work that no lane needs. A lane's result must not depend on the answer.
template <class S>
FOOTHILL_FORMULA bool any(TruthsOfSize<S> truths) {
  return raw_any(truths.raw);
}

template <class S, class Yes, class No>
FOOTHILL_FORMULA LanesAmong<Yes, No> select(TruthsOfSize<S> condition, Yes yes, No no) {
  using V = LanesAmong<Yes, No>;
  return {condition.raw ? as_lanes<V>(yes).raw : as_lanes<V>(no).raw};
}

// ---- Complex numbers

template <class P>
FOOTHILL_FORMULA Lanes<P> real_part(Lanes<Complex<P>> z) {
  return {raw_real<P>(z.raw)};
}
template <class P>
FOOTHILL_FORMULA Lanes<P> imag_part(Lanes<Complex<P>> z) {
  return {raw_imag<P>(z.raw)};
}
// Both must derive from parts of complex lanes, or be constants.
template <class P>
FOOTHILL_FORMULA Lanes<Complex<P>> from_parts(Lanes<P> real, Lanes<P> imag) {
  return {raw_complex<P>(real.raw, imag.raw)};
}

// ---- Arithmetic. Integers wrap. For bool, the result is whether the integer one is non-zero.

template <class T>
FOOTHILL_FORMULA Lanes<T> operator+(Lanes<T> a, Lanes<T> b) {
  if constexpr (Lanes<T>::kBoolean) {
    return {Raw<T>(a.raw | b.raw)};
  } else {
    return {Raw<T>(Wrapping<T>(a.raw) + Wrapping<T>(b.raw))};
  }
}

template <class T>
FOOTHILL_FORMULA Lanes<T> operator-(Lanes<T> a, Lanes<T> b) {
  if constexpr (Lanes<T>::kBoolean) {
    return {Raw<T>(a.raw ^ b.raw)};
  } else {
    return {Raw<T>(Wrapping<T>(a.raw) - Wrapping<T>(b.raw))};
  }
}

template <class T>
FOOTHILL_FORMULA Lanes<T> operator-(Lanes<T> a) {
  if constexpr (Lanes<T>::kBoolean) {
    return a;
  } else {
    return {Raw<T>(-Wrapping<T>(a.raw))};
  }
}

template <class T>
FOOTHILL_FORMULA Lanes<T> operator*(Lanes<T> a, Lanes<T> b) {
  if constexpr (Lanes<T>::kBoolean) {
    return {Raw<T>(a.raw & b.raw)};
  } else if constexpr (Lanes<T>::kComplex) {
    return {raw_complex_product<Lane<T>>(a.raw, b.raw)};
  } else {
    return {Raw<T>(Wrapping<T>(a.raw) * Wrapping<T>(b.raw))};
  }
}

// Calls a function of single numbers for each lane, converting to its types and back. That is slow
// on the CPU: it is for the rare types and the rare values.
template <auto kFunction, class T, class... Rest>
FOOTHILL_FORMULA Lanes<T> each_lane(Lanes<T> first, Rest... rest) {
  return {raw_each_lane<kFunction, T>(kFunction, first.raw, as_lanes<Lanes<T>>(rest).raw...)};
}

// A function of the platform's library on lanes of doubles. It is the library's vector form where
// the back end has one, which is within 3 ULP. Otherwise library_NAME is called for each lane.
#undef FOOTHILL_FROM_LIBRARY
#ifdef FOOTHILL_VECTOR_FORM
template <class Function, class... Arguments>
FOOTHILL_FORMULA Lanes<double> call_vector_form(Function function, Arguments... arguments) {
  return {function(arguments.raw...)};
}
#define FOOTHILL_FROM_LIBRARY(name, ...) \
  (static_cast<void>(library_##name), call_vector_form(FOOTHILL_VECTOR_FORM(name), __VA_ARGS__))
#else
#define FOOTHILL_FROM_LIBRARY(name, ...) each_lane<library_##name>(__VA_ARGS__)
#endif

// `usual`, but for the rare lanes, which get kFunction(x).
template <auto kFunction, class T>
FOOTHILL_FORMULA Lanes<T> except_where(Truths<T> rare, Lanes<T> x, Lanes<T> usual) {
  if (any(rare)) [[unlikely]] {
    return select(rare, each_lane<kFunction>(x), usual);
  }
  return usual;
}

// Truncates. x / 0 is 0, and MIN / -1 wraps to MIN.
template <class T>
FOOTHILL_FORMULA T integer_quotient(T a, T b) {
  if (b == 0) return 0;
  if (!Lanes<T>::kUnsigned && b == static_cast<T>(-1)) return static_cast<T>(0 - uint64_t(a));
  return static_cast<T>(a / b);
}

FOOTHILL_FORMULA Complex<double> complex_quotient(Complex<double> a, Complex<double> b) {
  return a / b;
}

template <class T>
FOOTHILL_FORMULA Lanes<T> operator/(Lanes<T> a, Lanes<T> b) {
  if constexpr (Lanes<T>::kBoolean) {
    return a * b;
  } else if constexpr (Lanes<T>::kInteger) {
    return each_lane<integer_quotient<T>>(a, b);
  } else if constexpr (Lanes<T>::kComplex) {
    return each_lane<complex_quotient>(a, b);
  } else {
    return {a.raw / b.raw};
  }
}

// ---- Comparisons. All but != are false if either side is NaN.

template <class T>
FOOTHILL_FORMULA Truths<T> operator==(Lanes<T> a, Lanes<T> b) {
  if constexpr (Lanes<T>::kComplex) {
    return real_part(a) == real_part(b) && imag_part(a) == imag_part(b);
  } else {
    return {a.raw == b.raw};
  }
}
template <class T>
FOOTHILL_FORMULA Truths<T> operator!=(Lanes<T> a, Lanes<T> b) {
  if constexpr (Lanes<T>::kComplex) {
    return !(a == b);
  } else {
    return {a.raw != b.raw};
  }
}
template <class T>
FOOTHILL_FORMULA Truths<T> operator<(Lanes<T> a, Lanes<T> b) {
  return {a.raw < b.raw};
}
template <class T>
FOOTHILL_FORMULA Truths<T> operator<=(Lanes<T> a, Lanes<T> b) {
  return {a.raw <= b.raw};
}
template <class T>
FOOTHILL_FORMULA Truths<T> operator>(Lanes<T> a, Lanes<T> b) {
  return b < a;
}
template <class T>
FOOTHILL_FORMULA Truths<T> operator>=(Lanes<T> a, Lanes<T> b) {
  return b <= a;
}

// ---- Bits, of bool and integer lanes

template <class T>
FOOTHILL_FORMULA Lanes<T> operator&(Lanes<T> a, Lanes<T> b) {
  return {Raw<T>(a.raw & b.raw)};
}
template <class T>
FOOTHILL_FORMULA Lanes<T> operator|(Lanes<T> a, Lanes<T> b) {
  return {Raw<T>(a.raw | b.raw)};
}
template <class T>
FOOTHILL_FORMULA Lanes<T> operator^(Lanes<T> a, Lanes<T> b) {
  return {Raw<T>(a.raw ^ b.raw)};
}
template <class T>
FOOTHILL_FORMULA Lanes<T> operator~(Lanes<T> a) {
  return a ^ Lanes<T>::constant(-1);
}

// The count must be less than the width. A signed lane keeps its sign on the way right.
template <class T>
FOOTHILL_FORMULA Lanes<T> operator<<(Lanes<T> a, int count) {
  return {Raw<T>(Wrapping<T>(a.raw) << count)};
}
template <class T>
FOOTHILL_FORMULA Lanes<T> operator>>(Lanes<T> a, int count) {
  return {Raw<T>(a.raw >> count)};
}

// ---- A plain number on either side

#define FOOTHILL_WITH_NUMBERS(op)                      \
  template <class T, Number N>                         \
  FOOTHILL_FORMULA auto operator op(Lanes<T> a, N b) { \
    return a op Lanes<T>::constant(b);                 \
  }                                                    \
  template <class T, Number N>                         \
  FOOTHILL_FORMULA auto operator op(N a, Lanes<T> b) { \
    return Lanes<T>::constant(a) op b;                 \
  }
FOOTHILL_WITH_NUMBERS(+)
FOOTHILL_WITH_NUMBERS(-)
FOOTHILL_WITH_NUMBERS(*)
FOOTHILL_WITH_NUMBERS(/)
FOOTHILL_WITH_NUMBERS(==)
FOOTHILL_WITH_NUMBERS(!=)
FOOTHILL_WITH_NUMBERS(<)
FOOTHILL_WITH_NUMBERS(<=)
FOOTHILL_WITH_NUMBERS(>)
FOOTHILL_WITH_NUMBERS(>=)
FOOTHILL_WITH_NUMBERS(&)
FOOTHILL_WITH_NUMBERS(|)
FOOTHILL_WITH_NUMBERS(^)
#undef FOOTHILL_WITH_NUMBERS

// ---- Between real types of one size

template <class To, class T>
FOOTHILL_FORMULA Lanes<To> reinterpret(Lanes<T> a) {
  return {raw_reinterpret<To>(a.raw)};
}

// Floating values truncate, and one that does not fit gives some integer. AVX2 has no instruction
// for 64-bit lanes.
template <class To, class T>
FOOTHILL_FORMULA Lanes<To> convert(Lanes<T> a) {
  return {raw_convert<To>(a.raw)};
}

// Formula::apply on float lanes widened to double, rounded back once.
template <class Formula, class... Floats>
FOOTHILL_FORMULA Lanes<float> in_double(Floats... arguments) {
  const auto first = Formula::apply(Lanes<double>{raw_widen<0>(arguments.raw)}...);
  if constexpr (sizeof(Raw<double>) > sizeof(Raw<float>)) {
    return {raw_narrow(first.raw, first.raw)};
  } else {
    return {
        raw_narrow(first.raw, Formula::apply(Lanes<double>{raw_widen<1>(arguments.raw)}...).raw)};
  }
}

// ---- Floating lanes

// a * b + c, rounded once. The x86-64 baseline has no such instruction: it takes floats through
// double, which keeps their product exact, and rounds the product of doubles.
template <class A, class B, class C, class V = LanesAmong<A, B, C>>
FOOTHILL_FORMULA V fused(A a, B b, C c) {
  return {raw_fused(as_lanes<V>(a).raw, as_lanes<V>(b).raw, as_lanes<V>(c).raw)};
}

// The same where it is free, and otherwise a product and a sum.
template <class A, class B, class C, class V = LanesAmong<A, B, C>>
FOOTHILL_FORMULA V mul_add(A a, B b, C c) {
  if constexpr (kHasFusedMultiplyAdd) {
    return fused(a, b, c);
  } else {
    return (as_lanes<V>(a) * as_lanes<V>(b)) + c;
  }
}

// Correctly rounded.
template <class T>
FOOTHILL_FORMULA Lanes<T> real_sqrt(Lanes<T> a) {
  return {raw_sqrt(a.raw)};
}

// These leave integer lanes alone, and keep the sign of a zero. Ties go to even.
template <class T>
FOOTHILL_FORMULA Lanes<T> floor(Lanes<T> a) {
  if constexpr (Lanes<T>::kFloating) a.raw = raw_floor(a.raw);
  return a;
}
template <class T>
FOOTHILL_FORMULA Lanes<T> trunc(Lanes<T> a) {
  if constexpr (Lanes<T>::kFloating) a.raw = raw_trunc(a.raw);
  return a;
}
template <class T>
FOOTHILL_FORMULA Lanes<T> round(Lanes<T> a) {
  if constexpr (Lanes<T>::kFloating) a.raw = raw_round(a.raw);
  return a;
}
