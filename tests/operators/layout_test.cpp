// Seeded properties: any shape, strides and overlap give the reference's bits, and nothing else
// in memory changes.
#include <cfenv>

#include "operators/generator.h"

namespace foothill::test {
namespace {

ON_EACH_INSTRUCTION_SET(Layouts);

TEST_P(Layouts, EveryLengthAndMisalignment) {
  Generator generator(1);
  for (const Description& op : descriptions()) {
    for (int64_t length = 0; length <= 200; ++length) {
      Call call = generator.typed_call(op);
      for (TensorView& input : call.inputs)
        input = {input.type, {length}, {1}, generator.between(0, 63)};
      if (call.out) call.out = {call.out->type, {length}, {1}, generator.between(0, 63)};
      call.separate();
      ASSERT_TRUE(matches_reference(call, generator.block_for(call)));
    }
  }
}

TEST_P(Layouts, AllOperandsOfOneStride) {
  Generator generator(10);
  for (int i = 0; i < 400; ++i) {
    Call call = generator.typed_call(descriptions()[i % descriptions().size()]);
    const Shape shape{generator.between(1, 2), generator.between(1, i % 8 == 0 ? 2500 : 300)};
    const int64_t step = generator.one_in(4) ? 3 : 2;
    const Shape strides{(shape[1] * step) + generator.between(0, 1), step};
    for (TensorView& input : call.inputs) input = {input.type, shape, strides};
    if (call.out) call.out = {call.out->type, shape, strides};
    call.separate();
    ASSERT_TRUE(matches_reference(call, generator.block_for(call)));
  }
}

// Rows that start and end on whole vectors, which random shapes seldom do.
TEST_P(Layouts, AlignedRows) {
  Generator generator(13);
  for (int i = 0; i < 300; ++i) {
    Call call = generator.typed_call(descriptions()[i % descriptions().size()]);
    const Shape shape{generator.between(1, 3), generator.between(2, 9),
                      16 * generator.between(1, 5)};
    const auto lay_out = [&](TensorView& view, const Shape& own) {
      view = TensorView::dense(view.type, own);
      if (own.size() == 3 && generator.one_in(2)) view.strides[0] += 16;
    };
    for (TensorView& input : call.inputs) {
      lay_out(input, &input == call.inputs.data() ? shape : generator.narrower(shape));
    }
    if (call.out) lay_out(*call.out, shape);
    call.separate();
    ASSERT_TRUE(matches_reference(call, generator.block_for(call))) << "call " << i;
  }
}

void check_random_layouts(uint64_t seed, int calls, int64_t most_elements) {
  Generator generator(seed);
  for (int i = 0; i < calls; ++i) {
    const Description& op = descriptions()[i % descriptions().size()];
    const Call call = generator.laid_out_call(op, generator.shape(most_elements));
    ASSERT_TRUE(matches_reference(call, generator.block_for(call))) << "call " << i;
  }
}

TEST_P(Layouts, SmallerThanATile) { check_random_layouts(2, 3000, 300); }
TEST_P(Layouts, SeveralTiles) { check_random_layouts(3, 300, 12'000); }
TEST_P(Layouts, SeveralThreads) { check_random_layouts(4, 40, 120'000); }

TEST_P(Layouts, TransposedInEveryElementSize) {
  Generator generator(5);
  for (const Type type : {u8, s16, s32, s64, c128}) {
    for (const Shape& shape : {Shape{67, 1093}, Shape{700, 131}, Shape{3, 5000}, Shape{2000, 5}}) {
      const TensorView dense = TensorView::dense(type, shape);
      Call call{&description("Sub"), {dense, {type, shape, {1, shape[0]}}}, {s64, 1}, dense};
      call.separate();
      ASSERT_TRUE(matches_reference(call, generator.block_for(call)));
    }
  }
}

TEST_P(Layouts, InputsThatOverlapTheOutput) {
  Generator generator(6);
  for (int i = 0; i < 2500; ++i) {
    const Description& op = descriptions()[i % descriptions().size()];
    Call call = generator.laid_out_call(op, generator.shape(i % 100 < 2 ? 60'000 : 300));
    const TensorView out = call.output();
    for (size_t input = call.out ? 0 : 1; input < call.inputs.size(); ++input) {
      TensorView& view = call.inputs[input];
      view.base = out.base;
      if (view.shape == out.shape && generator.one_in(2)) {
        view.strides = out.strides;
        view.offset = generator.one_in(2) ? out.offset : out.offset + generator.between(1, 3);
      }
    }
    ASSERT_TRUE(matches_reference(call, generator.block_for(call))) << "call " << i;
  }
}

TEST_P(Layouts, OutputsThatOverlapThemselves) {
  Generator generator(7);
  for (int i = 0; i < 1000; ++i) {
    const Description& op = descriptions()[i % descriptions().size()];
    Call call = generator.laid_out_call(op, generator.shape(i % 100 < 2 ? 60'000 : 300));
    for (int64_t& stride : (call.out ? *call.out : call.inputs[0]).strides) {
      stride = generator.between(1, 6);
    }
    call.separate();
    ASSERT_TRUE(matches_reference(call, generator.block_for(call))) << "call " << i;
  }
}

// The call's output, run under these settings, with every NaN written in one way.
Bytes result_under(const Variables& settings, const Call& call, Bytes block) {
  const Session session(settings);
  EXPECT_OK(run(call, block));
  const TensorView& out = call.output();
  for (const int64_t place : out.places(out.shape)) {
    const Number value = read(&block[place], out.type);
    const auto tidy = [](Real x) { return std::isnan(x) ? NAN : x; };
    write(&block[place], out.type, {tidy(value.real()), tidy(value.imag())});
  }
  return block;
}

TEST(Determinism, TheThreadCountChangesNoBit) {
  Generator generator(8);
  for (const Description& op : descriptions()) {
    const Call call = generator.laid_out_call(op, {431, 389});
    const Bytes block = generator.block_for(call);
    const Bytes serial = result_under({{"FOOTHILL_THREADS", "1"}}, call, block);
    EXPECT_NE(serial, block);
    for (const char* threads : {"2", "7"}) {
      EXPECT_TRUE(result_under({{"FOOTHILL_THREADS", threads}}, call, block) == serial)
          << call.describe();
    }
  }
}

// Rounds upward and flushes subnormals to zero.
void set_hostile_float_mode() {
  std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1U << 24);
#endif
}

TEST(Determinism, TheCallersFloatModeChangesNoBitAndIsKept) {
  const Session session(Variables{{"FOOTHILL_THREADS", "2"}});
  Generator generator(9);
  for (const Description& op : descriptions()) {
    for (const int64_t count : {40'000, 500}) {
      const TensorView view = TensorView::dense(f32, {count});
      Call call{&op, std::vector(op.input_types.size(), view), {f64, 0.7L}, view};
      call.separate();
      const Bytes block = generator.block_for(call);
      const auto device = device_memory(block.size());
      const BoundCall bound(call, device.get());
      const auto result = [&] {
        Bytes bytes = block;
        EXPECT_OK(aclrtMemcpy(device.get(), bytes.size(), bytes.data(), bytes.size(),
                              ACL_MEMCPY_DEFAULT));
        EXPECT_OK(bound.run());
        EXPECT_OK(aclrtMemcpy(bytes.data(), bytes.size(), device.get(), bytes.size(),
                              ACL_MEMCPY_DEFAULT));
        return bytes;
      };
      // First, so that the team's threads inherit the mode too.
      std::fenv_t saved;
      std::fegetenv(&saved);
      set_hostile_float_mode();
      std::feclearexcept(FE_ALL_EXCEPT);
      const Bytes hostile = result();
      EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
      volatile const float tiny = 0x1p-140F;
      EXPECT_EQ(tiny * 2, 0);
      std::fesetenv(&saved);
      EXPECT_TRUE(hostile == result()) << call.describe();
    }
  }
}

}  // namespace
}  // namespace foothill::test
