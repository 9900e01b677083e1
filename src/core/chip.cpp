#include "core/chip.h"

#include <algorithm>
#include <array>

namespace foothill {
namespace {

constexpr ChipFamily kTraining{"Atlas training", false, 32, 0, 32};
constexpr ChipFamily kInference{"Atlas inference", false, 8, 7, 16};
constexpr ChipFamily k200I{"Atlas 200I/500 A2", false, 1, 1, 4};
constexpr ChipFamily kA2{"Atlas A2", true, 20, 40, 192};
constexpr ChipFamily kA3{"Atlas A3", true, 24, 48, 192};

constexpr auto kChips = std::to_array<Chip>({
    {"Ascend910A", kTraining},
    {"Ascend910B", kTraining},
    {"Ascend910ProA", kTraining},
    {"Ascend910ProB", kTraining},
    {"Ascend910PremiumA", kTraining},
    {"Ascend310P1", kInference},
    {"Ascend310P2", kInference},
    {"Ascend310P3", kInference},
    {"Ascend310P4", kInference},
    {"Ascend310P5", kInference},
    {"Ascend310P7", kInference},
    {"Ascend310B1", k200I},
    {"Ascend310B2", k200I},
    {"Ascend310B3", k200I},
    {"Ascend310B4", k200I},
    {"Ascend910B1", kA2},
    {"Ascend910B2", kA2},
    {"Ascend910B2C", kA2},
    {"Ascend910B3", kA2},
    {"Ascend910B4", kA2},
    {"Ascend910B4-1", kA2},
    {"Ascend910_9391", kA3},
    {"Ascend910_9392", kA3},
    {"Ascend910_9381", kA3},
    {"Ascend910_9382", kA3},
    {"Ascend910_9372", kA3},
    {"Ascend910_9362", kA3},
    {"Ascend910_9363", kA3},
});

}  // namespace

std::span<const Chip> all_chips() { return kChips; }

const Chip& default_chip() {
  return *std::ranges::find(kChips, std::string_view("Ascend910B3"), &Chip::name);
}

}  // namespace foothill
