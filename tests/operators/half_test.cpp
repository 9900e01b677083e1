// All 65,536 values of f16 and of bf16 through each conversion.
#include <cmath>
#include <cstring>

#include "operators/call.h"

namespace foothill::test {
namespace {

constexpr int64_t kPatterns = 65536;

Real value_of(int64_t pattern, Type half) {
  const auto bits = static_cast<uint16_t>(pattern);
  return read(reinterpret_cast<const std::byte*>(&bits), half).real();
}

// Every value of `half`, every midpoint, and the values of `wide` on both sides of a midpoint.
std::vector<Real> rounding_boundaries(Type half, Type wide) {
  std::vector<Real> values;
  for (int64_t pattern = 0; pattern < kPatterns; ++pattern) {
    const Real value = value_of(pattern, half);
    values.push_back(value);
    if (!std::isfinite(value)) continue;
    const Real next = value_of(pattern + 1, half);
    const Real gap = std::isinf(next) ? value - value_of(pattern - 1, half) : next - value;
    const Real middle = value + (gap / 2);
    for (const Real toward : {0.0L, middle, middle * 2}) {
      values.push_back(wide == f32 ? std::nextafter(float(middle), float(toward))
                                   : std::nextafter(double(middle), double(toward)));
    }
  }
  return values;
}

// A call whose `self` holds every bit pattern, and whose other inputs hold `other`.
testing::AssertionResult holds_for_every_pattern(Call call, Real other) {
  Bytes block(call.separate());
  for (int64_t pattern = 0; pattern < kPatterns; ++pattern) {
    std::memcpy(&block[call.inputs[0].base + (2 * pattern)], &pattern, 2);
  }
  for (const TensorView& input : std::span(call.inputs).subspan(1))
    write(&block[input.base], input.type, other);
  return matches_reference(call, block);
}

TensorView every(Type type) { return TensorView::dense(type, {kPatterns}); }
TensorView single(Type type) { return TensorView::dense(type, {}); }

ON_EACH_INSTRUCTION_SET(Halves);

TEST_P(Halves, WidenExactly) {
  for (const Type half : {f16, bf16}) {
    for (const Type wide : {f32, f64}) {
      EXPECT_TRUE(holds_for_every_pattern(
          {&description("Sub"), {every(half), single(wide)}, {s64, 1}, every(wide)}, 0));
    }
    const Type other_half = half == f16 ? bf16 : f16;
    EXPECT_TRUE(holds_for_every_pattern(
        {&description("Sub"), {every(half), single(half)}, {s64, 1}, every(other_half)}, 0));
  }
}

TEST_P(Halves, RoundOnceInsideTheKernel) {
  for (const Type half : {f16, bf16}) {
    const Call sub{&description("Sub"), {every(half), single(half)}, {f64, 0.5}, every(half)};
    for (const Real other : {0.0L, 1.0L, -0x1p-24L, -32.0L})
      EXPECT_TRUE(holds_for_every_pattern(sub, other));
    EXPECT_TRUE(holds_for_every_pattern(
        {&description("XLogYScalarOther"), {every(half)}, {f64, 3}, every(half)}, 0));
    EXPECT_TRUE(holds_for_every_pattern(
        {&description("LeScalar"), {every(half)}, {f64, 0.3}, every(boolean)}, 0));
  }
}

TEST_P(Halves, NarrowToNearestEven) {
  for (const Type half : {f16, bf16}) {
    for (const Type wide : {f32, f64}) {
      const std::vector<Real> values = rounding_boundaries(half, wide);
      const Shape shape{std::ssize(values)};
      Call call{&description("Sub"),
                {TensorView::dense(wide, shape), single(wide)},
                {s64, 1},
                TensorView::dense(half, shape)};
      Bytes block(call.separate());
      for (size_t i = 0; i < values.size(); ++i)
        write(&block[call.inputs[0].base + (i * size(wide))], wide, values[i]);
      EXPECT_TRUE(matches_reference(call, block));
    }
  }
}

TEST_P(Halves, NoNanRoundsToANumber) {
  for (const Type half : {f16, bf16}) {
    for (const uint32_t nan : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU, 0x7FFF8000U}) {
      Call call{&description("Sub"),
                {TensorView::dense(f32, {77}), single(f32)},
                {s64, 1},
                TensorView::dense(half, {77})};
      Bytes block(call.separate());
      for (const int64_t place : call.inputs[0].places({77})) std::memcpy(&block[place], &nan, 4);
      EXPECT_TRUE(matches_reference(call, block));
    }
  }
}

TEST(PublicConverters, AgreeWithTheReferenceOnEveryValueAndBoundary) {
  for (int64_t pattern = 0; pattern < kPatterns; ++pattern) {
    ASSERT_TRUE(identical(aclFloat16ToFloat(pattern), value_of(pattern, f16))) << pattern;
  }
  for (const Real value : rounding_boundaries(f16, f32)) {
    ASSERT_TRUE(identical(value_of(aclFloatToFloat16(float(value)), f16), convert(value, f16)))
        << value;
  }
}

}  // namespace
}  // namespace foothill::test
