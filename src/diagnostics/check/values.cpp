#include "diagnostics/check/values.h"

#include <fmt/ranges.h>

#include <cstring>

#include "core/float_mode.h"
#include "core/promotion.h"

namespace foothill::diagnostics {
namespace {

bool holds_integers(DType type) { return category_of(type) <= Category::integer; }

// Adding 1 to an exponent of all ones carries into the sign. Without a branch, this vectorises.
template <class Bits>
bool all_finite(const std::byte* first, int64_t count, Bits exponent) {
  const Bits lowest = exponent & -exponent;
  Bits carried = 0;
  for (int64_t i = 0; i < count; ++i) {
    Bits bits;
    std::memcpy(&bits, first + (i * sizeof bits), sizeof bits);
    carried |= static_cast<Bits>((bits & exponent) + lowest);
  }
  return carried >> ((8 * sizeof(Bits)) - 1) == 0;
}

// Of elements without gaps.
bool all_finite(const std::byte* first, int64_t count, DType type) {
  if (category_of(type) == Category::complex) return all_finite(first, 2 * count, part_of(type));
  switch (type) {
    case DType::f16:
      return all_finite<uint16_t>(first, count, 0x7C00);
    case DType::bf16:
      return all_finite<uint16_t>(first, count, 0x7F80);
    case DType::f32:
      return all_finite<uint32_t>(first, count, 0x7F800000);
    case DType::f64:
      return all_finite<uint64_t>(first, count, 0x7FF0000000000000);
    default:
      return true;
  }
}

std::string text_of(const Scalar& value) {
  if (holds_integers(value.dtype())) return std::to_string(value.to(DType::s64).get<int64_t>());
  const auto part = [](double number) {
    return std::isnan(number) ? std::string("NaN") : fmt::format("{:g}", number);
  };
  const auto [real, imaginary] = value.to(DType::c128).get<std::array<double, 2>>();
  return category_of(value.dtype()) == Category::complex
             ? fmt::format("({}, {})", part(real), part(imaginary))
             : part(real);
}

bool is_zero(const Scalar& value) { return value.to(DType::f64).get<double>() == 0; }

// The index of the element that lies so many elements after a view's first.
std::string index_in(const View& view, int64_t distance) {
  Dims index{};
  std::array<int, kMaxRank> all_axes{0, 1, 2, 3, 4, 5, 6, 7};
  const std::span axes = std::span(all_axes).first(view.rank);
  std::ranges::stable_sort(axes, std::greater(), [&](int axis) { return view.strides[axis]; });
  for (const int axis : axes) {
    if (view.shape[axis] == 1 || view.strides[axis] == 0) continue;
    index[axis] = std::min(distance / view.strides[axis], view.shape[axis] - 1);
    distance -= index[axis] * view.strides[axis];
  }
  return format_dims(index, view.rank);
}

}  // namespace

ValueCheck::ValueCheck(const Task& task)
    : op_(*task.op), plan_(task.provenance->plan.get()), work_(std::get<PointwiseTask>(task.work)) {
  for (int input = 1; input < work_.layout.operand_count; ++input) {
    const Footprint read = work_.footprint(input);
    if (!may_overlap(work_.footprint(0), read)) continue;
    Operand& operand = work_.operands[input];
    saved_inputs_[input].assign(operand.first_element(), operand.first_element() + read.span());
    operand.data = saved_inputs_[input].data();
    operand.offset = 0;
  }
}

template <class Visitor>
bool ValueCheck::any_row(const Visitor& visitor) const {
  const Layout& layout = work_.layout;
  for (int64_t row = 0; row < work_.count / layout.extents[0]; ++row) {
    Addresses first{};
    for (int operand = 0; operand < layout.operand_count; ++operand) {
      first[operand] = work_.operands[operand].first_element();
      int64_t rest = row;
      for (int axis = 1; axis < layout.rank; rest /= layout.extents[axis++]) {
        first[operand] += rest % layout.extents[axis] * layout.strides[operand][axis];
      }
    }
    if (visitor(first)) return true;
  }
  return false;
}

ValueCheck::Addresses ValueCheck::element_of(Addresses row, int64_t index) const {
  for (int operand = 0; operand < work_.layout.operand_count; ++operand) {
    row[operand] += index * work_.layout.strides[operand][0];
  }
  return row;
}

Scalar ValueCheck::value_at(const Addresses& element, int operand) const {
  return {element[operand], info(work_.operands[operand].dtype).acl};
}

ArgumentName ValueCheck::name_of_operand(int operand) const {
  return name_of(work_.operands[operand], op_);
}

ValueCheck::Fault ValueCheck::fault_at(const Addresses& element, std::string_view deed,
                                       bool is_division) const {
  const Operand& out = work_.operands[0];
  const ArgumentName name = name_of_operand(0);
  std::string cause = fmt::format("{} in {}", deed, name.text());
  if (const Plan::Tensor* tensor = plan_ != nullptr ? plan_->find(name) : nullptr) {
    cause += index_in(tensor->view, (element[0] - out.first_element()) / size_of(out.dtype));
  }
  std::vector<std::string> inputs;
  for (int input = 1; input < work_.layout.operand_count; ++input) {
    inputs.push_back(
        fmt::format("{} = {}", name_of_operand(input).text(), text_of(value_at(element, input))));
  }
  if (!inputs.empty()) cause += fmt::format(", from {}", fmt::join(inputs, " and "));
  const auto address = reinterpret_cast<uintptr_t>(element[0]);
  return {{address, address + size_of(out.dtype)}, cause, is_division};
}

std::optional<ValueCheck::Fault> ValueCheck::find_new_non_finite() const {
  const Layout& layout = work_.layout;
  const DType out = work_.operands[0].dtype;
  if (holds_integers(out) || (plan_ != nullptr && !plan_->scalars_are_finite)) return {};
  std::optional<Fault> fault;
  any_row([&](const Addresses& row) {
    if (layout.strides[0][0] == size_of(out) && all_finite(row[0], layout.extents[0], out)) {
      return false;
    }
    for (int64_t index = 0; index < layout.extents[0] && !fault; ++index) {
      const Addresses element = element_of(row, index);
      bool is_new = !all_finite(element[0], 1, out);
      for (int input = 1; is_new && input < layout.operand_count; ++input) {
        is_new = all_finite(element[input], 1, work_.operands[input].dtype);
      }
      if (is_new) fault = fault_at(element, "makes " + text_of(value_at(element, 0)), false);
    }
    return fault.has_value();
  });
  return fault;
}

std::optional<ValueCheck::Fault> ValueCheck::find_zero_divisor() const {
  const Divisor divisor = work_.divisor;
  if (!holds_integers(work_.promoted)) return {};
  if (divisor.operand < 0 && (divisor.scalar < 0 || !is_zero(work_.scalars[divisor.scalar])))
    return {};
  std::optional<Fault> fault;
  any_row([&](const Addresses& row) {
    for (int64_t index = 0; index < work_.layout.extents[0] && !fault; ++index) {
      const Addresses element = element_of(row, index);
      if (divisor.operand < 0 || is_zero(value_at(element, divisor.operand))) {
        fault = fault_at(element, "divides an integer by zero", true);
      }
    }
    return fault.has_value();
  });
  return fault;
}

std::optional<ValueCheck::Fault> ValueCheck::find_fault() const {
  const DefaultFloatMode float_mode;
  const std::optional<Fault> fault = find_new_non_finite();
  return fault ? fault : find_zero_divisor();
}

}  // namespace foothill::diagnostics
