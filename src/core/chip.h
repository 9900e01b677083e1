#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/dtype.h"

namespace foothill {

// A set of product families.
using Products = uint8_t;
inline constexpr Products kTraining = 1;
inline constexpr Products kInference = 2;
inline constexpr Products k200I = 4;
inline constexpr Products kA2 = 8;
inline constexpr Products kA3 = 16;

// A product family. The core counts and cache size are nominal: they only answer queries.
struct ChipFamily {
  Products product;
  std::string_view name;
  bool has_bf16;
  int cube_cores;
  int vector_cores;
  int l2_mebibytes;

  // What is left of an operator's dtype list on this family.
  [[nodiscard]] constexpr DTypeSet supported(DTypeSet listed) const {
    return has_bf16 ? listed : listed - DTypeSet{DType::bf16};
  }
};

struct Chip {
  const char* name;  // As aclrtGetSocName gives it.
  const ChipFamily& family;
};

std::span<const Chip> all_chips();
const Chip& default_chip();

}  // namespace foothill
