// NVRTC has no standard library. This is the little of it that the shared files use.

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long long;

#ifdef __CUDA_ARCH__
#define __builtin_huge_val() (1.0 / 0.0)
#define __builtin_nan(payload) (-(0.0 / 0.0))
#endif

namespace std {

template <class A, class B>
constexpr bool is_same_v = false;
template <class T>
constexpr bool is_same_v<T, T> = true;

template <bool kFirst, class A, class B>
struct conditional {
  using type = A;
};
template <class A, class B>
struct conditional<false, A, B> {
  using type = B;
};
template <bool kFirst, class A, class B>
using conditional_t = typename conditional<kFirst, A, B>::type;

template <class T, class... Types>
constexpr bool is_one_of = (is_same_v<T, Types> || ...);

template <class T>
constexpr bool is_floating_point_v = is_one_of<T, float, double>;
template <class T>
constexpr bool is_integral_v = is_one_of<T, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
                                         uint32_t, uint64_t, long, unsigned long>;

// NVRTC 12.0 has no built-in for this.
template <class To, class From>
constexpr To bit_cast(const From& from) {
  union {
    From from;
    To to;
  } both{from};
  return both.to;
}

}  // namespace std
