#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/dtype.h"

namespace foothill {

// A product family. The core counts and cache size are nominal: they only answer queries.
struct ChipFamily {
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
