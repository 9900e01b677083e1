// The reference's numbers. It shares no code with the library: a long double holds every value of
// every dtype exactly, and each rounding is spelled out.
#pragma once

#include <complex>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "acl/acl.h"

namespace foothill::test {

using Real = long double;
using Number = std::complex<Real>;
using Type = aclDataType;
using Types = std::vector<Type>;

inline constexpr Type boolean = ACL_BOOL, u8 = ACL_UINT8, s8 = ACL_INT8, s16 = ACL_INT16,
                      s32 = ACL_INT32, s64 = ACL_INT64, u16 = ACL_UINT16, u32 = ACL_UINT32,
                      u64 = ACL_UINT64, f16 = ACL_FLOAT16, bf16 = ACL_BF16, f32 = ACL_FLOAT,
                      f64 = ACL_DOUBLE, c32 = ACL_COMPLEX32, c64 = ACL_COMPLEX64,
                      c128 = ACL_COMPLEX128;

enum class Kind : uint8_t { truth, integer, floating, complex };

const Types& all_types();
std::string name(Type type);
int64_t size(Type type);
Kind kind(Type type);
// The type of a complex number's parts; any other type itself.
Type part(Type type);

// Wraps an integer, and rounds to nearest even.
Number convert(Number value, Type type);
Number read(const std::byte* from, Type type);
void write(std::byte* to, Type type, Number value);

// The same value and sign of zero, or both NaN.
bool identical(Number a, Number b);

std::optional<Type> promote(Type a, Type b);
std::optional<Type> promote_with_scalar(Type tensor, Type scalar);

}  // namespace foothill::test
