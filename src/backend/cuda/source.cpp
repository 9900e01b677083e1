#include "backend/cuda/source.h"

#include <fmt/ranges.h>

#include "core/promotion.h"
#include "ops/definition.h"

namespace foothill::cuda {
namespace {

std::string_view type_name(DType type) {
  constexpr std::array<std::string_view, kDTypeCount> kNames{
      "Bool",           "uint8_t",        "int8_t", "int16_t", "int32_t", "int64_t", "uint16_t",
      "uint32_t",       "uint64_t",       "F16",    "BF16",    "float",   "double",  "Complex<F16>",
      "Complex<float>", "Complex<double>"};
  return kNames[index_of(type)];
}

// The compiler's messages then name the file and its line.
std::string file(std::string_view path) {
  return fmt::format("#line 1 \"{}\"\n{}", path, embedded_text(path));
}

std::string device_file(std::string_view name) {
  return file(fmt::format("backend/cuda/device/{}", name));
}

std::string prelude() {
  return fmt::format("inline constexpr int kMaxOperands = {}, kMaxScalars = {}, kMaxRank = {};\n",
                     kMaxOperands, kMaxScalars, kMaxRank) +
         device_file("standard.cuh") + file("core/element.inc") + device_file("conversions.cuh") +
         device_file("lanes.cuh") + device_file("arguments.inc") + device_file("element.cuh");
}

std::string formulas(std::string_view family) {
  return "#define FOOTHILL_FORMULA __forceinline__\n#define FOOTHILL_POINTWISE(...)\n" +
         file("ops/vocabulary.inc") + file(family);
}

std::string kernel_type(const KernelSpec& kernel, std::string_view computation) {
  constexpr std::array kAccesses{"packed", "strided", "repeated", "staged"};
  std::vector<std::string> operands;
  operands.reserve(kernel.operand_count);
  for (int i = 0; i < kernel.operand_count; ++i) {
    operands.push_back(fmt::format("Operand<{}, {}, Access::{}>", i, type_name(kernel.dtypes[i]),
                                   kAccesses[static_cast<size_t>(kernel.accesses[i])]));
  }
  const std::string common =
      fmt::format("{}, {}, {}", computation, kernel.wide_indices ? "uint64_t" : "uint32_t",
                  type_name(working_type(kernel.promoted)));
  if (kernel.walk == Walk::tiles) {
    return fmt::format("Tiles<{}, {}>", common, fmt::join(operands, ", "));
  }
  return fmt::format("Rows<{}, {}, {}, {}>", common, kernel.walk == Walk::flat ? 1 : kMaxRank,
                     kernel.width, fmt::join(operands, ", "));
}

}  // namespace

KernelSource kernel_source(const KernelSpec& kernel) {
  std::string_view name = "CopyOfBits";
  std::string computation(name);
  std::string body = prelude() + device_file(kernel.walk == Walk::tiles ? "tiles.cuh" : "rows.cuh");
  if (kernel.formula != kCopyFormula) {
    const ops::FormulaSource& formula = ops::formula_sources()[kernel.formula];
    name = formula.name;
    computation = fmt::format("Computation<{}, {}, {}, {}>", name, type_name(kernel.promoted),
                              type_name(working_type(kernel.promoted)), type_name(kernel.result));
    body += formulas(formula.family);
  }
  constexpr std::array kWalks{"flat", "rows", "tiles"};
  std::string entry = fmt::format("{}_{}", name, kWalks[static_cast<size_t>(kernel.walk)]);
  // Without the second bound, the assembler would spill registers to fit more blocks.
  std::string text = fmt::format(R"(namespace foothill {{
{}#line 1 "entry"
using Kernel = {};
}}

extern "C" __global__ void __launch_bounds__(foothill::Kernel::kThreads, 1)
{}(const foothill::Kernel::Args arguments) {{ foothill::Kernel::run(arguments); }}
)",
                                 body, kernel_type(kernel, computation), entry);
  return {std::move(entry), std::move(text)};
}

}  // namespace foothill::cuda
