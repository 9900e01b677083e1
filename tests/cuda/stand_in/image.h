// What the stand-in NVRTC gives as CUBIN or PTX: a header, then the source.

#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace stand_in {

struct Image {
  // A CUBIN holds a zero byte and does not end in one, so it cannot pass for a C string.
  static constexpr std::string_view kCubinMagic{"\177ELF\0", 5};
  static constexpr std::string_view kPtxMagic = "//PTX";
  static constexpr size_t kArchitectureAt = 5, kSizeAt = 9, kSourceAt = 37;

  bool is_ptx = false;
  int architecture = 0;
  std::string source;

  [[nodiscard]] std::string pack() const {
    return fmt::format("{}{:03} {:010} {:016x}\n{}{}", is_ptx ? kPtxMagic : kCubinMagic,
                       architecture, source.size(), std::hash<std::string>{}(source), source,
                       is_ptx ? '\0' : '\n');
  }

  // Like the real driver, this is not told the size, and reads past the end of a truncated image.
  static std::optional<Image> unpack(const char* bytes) {
    const auto starts_with = [&](std::string_view magic) {
      return std::strncmp(bytes, magic.data(), magic.size()) == 0;
    };
    if (!starts_with(kPtxMagic) && !starts_with(kCubinMagic)) return std::nullopt;
    const auto number_at = [&](size_t offset) { return std::strtoul(bytes + offset, nullptr, 10); };
    Image image{starts_with(kPtxMagic),
                static_cast<int>(number_at(kArchitectureAt)),
                {bytes + kSourceAt, strnlen(bytes + kSourceAt, number_at(kSizeAt))}};
    const std::string expected = image.pack();
    if (std::memcmp(bytes, expected.data(), expected.size()) != 0) return std::nullopt;
    return image;
  }
};

}  // namespace stand_in
