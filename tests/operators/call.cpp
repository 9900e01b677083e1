#include "operators/call.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <iomanip>

#include "backend/cpu/instruction_set.h"

namespace foothill::test {
namespace {

constexpr int64_t kGuardBytes = 80;

bool has_fused_multiply_add() {
  if (on_gpu()) return true;
#if defined(__x86_64__)
  const char* chosen = std::getenv("FOOTHILL_ISA");
  return (chosen != nullptr ? chosen : instruction_sets().front()) != "baseline";
#else
  return true;
#endif
}

aclTensor* create_tensor(const TensorView& view, void* block) {
  // Clients pass a single storage length, which has no say in addressing.
  const int64_t storage = 1;
  return aclCreateTensor(view.shape.data(), view.shape.size(), view.type, view.strides.data(),
                         view.offset, view.format, &storage, 1,
                         block == nullptr ? nullptr : static_cast<std::byte*>(block) + view.base);
}

std::string describe_view(const TensorView& view) {
  return fmt::format("\n  {} shape {} strides {} offset {} base {}", name(view.type), view.shape,
                     view.strides, view.offset, view.base);
}

// All inputs are read before the first write, and the last write to a place wins.
Bytes apply_reference(const Call& call, const Bytes& block) {
  const TensorView& out = call.output();
  std::vector<std::vector<int64_t>> sources;
  sources.reserve(call.inputs.size());
  for (const TensorView& input : call.inputs) sources.push_back(input.places(out.shape));
  std::vector<Number> values(call.inputs.size());
  const Operands operands{values,
                          {call.scalar.type, convert(call.scalar.value, call.scalar.type)},
                          call.promoted().value(),
                          has_fused_multiply_add()};
  Bytes expected = block;
  size_t element = 0;
  for (const int64_t place : out.places(out.shape)) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] =
          convert(read(&block[sources[i][element]], call.inputs[i].type), operands.promoted);
    }
    write(&expected[place], out.type, convert(call.op->formula(operands), operands.promoted));
    ++element;
  }
  return expected;
}

}  // namespace

TensorView TensorView::dense(Type type, const Shape& shape) {
  TensorView view{type, shape, Shape(shape.size())};
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    view.strides[axis] = stride;
    stride *= shape[axis];
  }
  return view;
}

int64_t TensorView::end() const {
  int64_t last = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) return base;
    last += (shape[axis] - 1) * strides[axis];
  }
  return base + ((last + 1) * size(type));
}

std::vector<int64_t> TensorView::places(const Shape& to) const {
  std::vector<int64_t> outer{base + (offset * size(type))};
  const size_t missing = to.size() - shape.size();
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const bool stretched = axis < missing || shape[axis - missing] == 1;
    const int64_t step = stretched ? 0 : strides[axis - missing] * size(type);
    std::vector<int64_t> inner;
    for (const int64_t place : outer) {
      for (int64_t i = 0; i < to[axis]; ++i) inner.push_back(place + (i * step));
    }
    outer = std::move(inner);
  }
  return outer;
}

std::optional<Type> Call::promoted(bool chip_has_bf16) const {
  const auto listed = [&](Type type, const Types& list) {
    return std::ranges::count(list, type) != 0 && (chip_has_bf16 || type != bf16);
  };
  if (!listed(scalar.type, op->scalar_types) || !listed(output().type, op->output_types)) return {};
  std::optional<Type> type = inputs[0].type;
  for (size_t i = 0; i < inputs.size() && type; ++i) {
    type =
        listed(inputs[i].type, op->input_types[i]) ? promote(*type, inputs[i].type) : std::nullopt;
  }
  if (type) type = op->promote(*type, scalar.type);
  return type && (op->gives_bool || kind(*type) <= kind(output().type)) ? type : std::nullopt;
}

std::string Call::describe() const {
  std::string text = fmt::format("aclnn{}{} with {} ({}, {})", out ? "" : "Inplace", op->name,
                                 name(scalar.type), scalar.value.real(), scalar.value.imag());
  for (const TensorView& input : inputs) text += describe_view(input);
  return out ? text + describe_view(*out) : text;
}

int64_t Call::separate() {
  int64_t end = 0;
  const auto place = [&](TensorView& view) {
    view.base = (end + kGuardBytes + 15) / 16 * 16;
    end = view.end();
  };
  for (TensorView& input : inputs) place(input);
  if (out) place(*out);
  return block_size();
}

int64_t Call::block_size() const {
  int64_t end = output().end();
  for (const TensorView& input : inputs) end = std::max(end, input.end());
  return end + kGuardBytes;
}

BoundCall::BoundCall(const Call& call, void* block) : entry_points_(call.entry_points()) {
  for (const TensorView& input : call.inputs) handles.inputs.push_back(create_tensor(input, block));
  if (call.out) handles.out = create_tensor(*call.out, block);
  std::array<std::byte, 16> value{};
  write(value.data(), call.scalar.type, call.scalar.value);
  handles.scalar = aclCreateScalar(value.data(), call.scalar.type);
}

BoundCall::~BoundCall() {
  for (const aclTensor* input : handles.inputs) aclDestroyTensor(input);
  aclDestroyTensor(handles.out);
  aclDestroyScalar(handles.scalar);
}

aclnnStatus BoundCall::plan() const {
  constexpr uint64_t kUntouched = 12345;
  uint64_t workspace_size = kUntouched;
  aclOpExecutor* executor = nullptr;
  const aclnnStatus status = entry_points_.phase_one(handles, &workspace_size, &executor);
  if (status != 0 || !is_checked()) {
    EXPECT_EQ(workspace_size, status == 0 ? 0 : kUntouched);
  }
  EXPECT_EQ(executor != nullptr, status == 0);
  if (executor != nullptr) aclDestroyAclOpExecutor(executor);
  return status;
}

aclnnStatus BoundCall::run() const {
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
  aclnnStatus status = entry_points_.phase_one(handles, &workspace_size, &executor);
  const auto workspace = workspace_size == 0 ? nullptr : device_memory(workspace_size);
  if (status == 0)
    status = entry_points_.phase_two(workspace.get(), workspace_size, executor, nullptr);
  return status == 0 ? aclrtSynchronizeStream(nullptr) : status;
}

std::shared_ptr<std::byte> device_memory(size_t bytes) {
  void* data = nullptr;
  if (aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST) != 0) {
    throw std::runtime_error(recent_message());
  }
  return {static_cast<std::byte*>(data), aclrtFree};
}

aclnnStatus run(const Call& call, Bytes& block) {
  const size_t bytes = block.size();
  const auto device = device_memory(bytes);
  EXPECT_OK(aclrtMemcpy(device.get(), bytes, block.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  const aclnnStatus status = BoundCall(call, device.get()).run();
  EXPECT_OK(aclrtMemcpy(block.data(), bytes, device.get(), bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  return status;
}

testing::AssertionResult matches_reference(const Call& call, const Bytes& block) {
  Bytes actual = block;
  if (run(call, actual) != 0)
    return testing::AssertionFailure() << recent_message() << call.describe();
  const Bytes expected = apply_reference(call, block);
  const TensorView& out = call.output();
  const auto same_bytes = [](const std::byte* a, const std::byte* b, size_t count) {
    return std::memcmp(a, b, count) == 0;
  };
  for (const int64_t place : out.places(out.shape)) {
    if (same_bytes(&actual[place], &expected[place], size(out.type))) continue;
    const Number got = read(&actual[place], out.type);
    const Number wanted = read(&expected[place], out.type);
    // Only a NaN may be written in more than one way.
    if (out.type == boolean || !identical(got, wanted)) {
      return testing::AssertionFailure()
             << std::setprecision(20) << "byte " << place << " holds " << got << ", not " << wanted
             << ", after " << call.describe();
    }
    std::copy_n(&expected[place], size(out.type), &actual[place]);
  }
  if (!same_bytes(actual.data(), expected.data(), actual.size())) {
    return testing::AssertionFailure()
           << "a byte outside the output changed in " << call.describe();
  }
  return testing::AssertionSuccess();
}

std::vector<std::string> instruction_sets() {
  if (on_gpu()) return {"cuda"};
  std::vector<std::string> names;
  for (const auto* set : cpu::available_instruction_sets()) names.emplace_back(set->name);
  return names;
}

}  // namespace foothill::test
