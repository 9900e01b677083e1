// Random chains with random aliasing give the same bits with fusion and without.
#include "unit/chain.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>

namespace foothill::cpu {
namespace {

constexpr int kChainLength = 20;
// Few, so that they are often used again.
constexpr std::array kBufferTypes{ACL_FLOAT, ACL_FLOAT, ACL_FLOAT,   ACL_FLOAT,
                                  ACL_FLOAT, ACL_BF16,  ACL_FLOAT16, ACL_BOOL};

struct alignas(kCacheLine) Line {
  std::array<std::byte, kCacheLine> bytes;
};

struct Format {
  int64_t size;
  uint32_t one;
  uint32_t exponent;
  uint32_t fraction;
};

Format format_of(aclDataType type) {
  if (type == ACL_FLOAT) return {4, 0x3F800000, 0x7F800000, 0x7FFFFF};
  if (type == ACL_FLOAT16) return {2, 0x3C00, 0x7C00, 0x3FF};
  if (type == ACL_BF16) return {2, 0x3F80, 0x7F80, 0x7F};
  return {1, 0, 0, 1};
}

// Elements of one dtype. Numbers start between 1 and 2.
class Buffer {
 public:
  Buffer(aclDataType type, int64_t count, std::mt19937& random)
      : type_(type), format_(format_of(type)), lines_(divide_up(count * format_.size, kCacheLine)) {
    constexpr int64_t kPeriod = 1021;  // A prime, so that no shift or stride sees equal values.
    for (int64_t i = 0; i < kPeriod; ++i) {
      const uint32_t value = format_.one | (random() & format_.fraction);
      std::memcpy(data() + (i * format_.size), &value, format_.size);
    }
    for (int64_t i = kPeriod; i < count; i += kPeriod) {
      std::memcpy(data() + (i * format_.size), data(), std::min(kPeriod, count - i) * format_.size);
    }
  }

  [[nodiscard]] aclDataType type() const { return type_; }
  std::byte* data() { return lines_.front().bytes.data(); }

  // -1 if there is none. NaNs count as equal.
  int64_t first_difference(Buffer& other) {
    const int64_t bytes = std::ssize(lines_) * kCacheLine;
    if (std::memcmp(data(), other.data(), bytes) == 0) return -1;
    for (int64_t i = 0; i < bytes / format_.size; ++i) {
      if (bits(i) != other.bits(i) && !(is_nan(i) && other.is_nan(i))) return i;
    }
    return -1;
  }

  bool is_nan(int64_t i) {
    return type_ != ACL_BOOL && (bits(i) & format_.exponent) == format_.exponent &&
           (bits(i) & format_.fraction) != 0;
  }

 private:
  uint64_t bits(int64_t i) {
    uint64_t value = 0;
    std::memcpy(&value, data() + (i * format_.size), format_.size);
    return value;
  }

  aclDataType type_;
  Format format_;
  std::vector<Line> lines_;
};

// The same seed gives the same values and the same calls, in memory of its own.
class RandomChain {
 public:
  explicit RandomChain(uint32_t seed) : random_(seed) {
    const int64_t inner = pick<int64_t>({2, 3, 17, 64, 100, 515, 2500});
    const int64_t middle = pick<int64_t>({1, 2, 5, 12});
    const int64_t outer = divide_up(kFewestFusedElements, inner * middle) + below(9);
    shape_ = {outer, middle, inner};
    count_ = outer * middle * inner;
    for (const aclDataType type : kBufferTypes) {
      buffers.emplace_back(type, (4 * count_) + kLargestShift, random_);
      habits_.push_back(one_in(4) ? any_form() : Form::dense);
    }
    for (int i = 0; i < kChainLength; ++i) tasks.push_back(next_call());
  }

  std::vector<Buffer> buffers;
  Chain tasks;

 private:
  enum class Form : uint8_t { dense, padded, even, odd, shifted, transposed, folded };
  static constexpr int64_t kLargestShift = 2000;

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  bool one_in(int64_t chances) { return below(chances) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  Form any_form() { return static_cast<Form>(below(7)); }

  Argument operand(size_t buffer, bool may_broadcast) {
    const auto [outer, middle, inner] = shape_;
    std::array<int64_t, 3> strides{middle * inner, inner, 1};
    int64_t offset = 0;
    // A buffer is mostly seen in one way, or hardly anything would fuse.
    switch (const Form form = one_in(20) ? any_form() : habits_[buffer]) {
      case Form::dense:
        break;
      case Form::padded:
        strides = {(middle * (inner + 1)) + 1, inner + 1, 1};
        break;
      case Form::even:
      case Form::odd:
        for (int64_t& stride : strides) stride *= 2;
        offset = form == Form::odd ? 1 : 0;
        break;
      case Form::shifted:
        offset = one_in(8) ? below(kLargestShift) : 3;
        break;
      case Form::transposed:
        strides = {inner, outer * inner, 1};
        if (one_in(4)) strides = {1, outer, outer * middle};
        break;
      case Form::folded:  // Onto itself.
        if (one_in(4)) strides[0] = 1;
        break;
    }
    if (may_broadcast && one_in(5)) {
      for (int64_t& stride : strides) stride = one_in(2) ? 0 : stride;
      if (!one_in(4)) offset += 2 * count_;  // Where little is written.
    }
    return view_of(buffers[buffer].data(), buffers[buffer].type(),
                   {shape_[axes_[0]], shape_[axes_[1]], shape_[axes_[2]]},
                   {strides[axes_[0]], strides[axes_[1]], strides[axes_[2]]}, offset);
  }

  TaskPtr next_call() {
    if (one_in(4)) std::swap(axes_[0], axes_[1 + below(2)]);
    const size_t truths = kBufferTypes.size() - 1;
    const auto input = [&] { return operand(below(truths), true); };
    const Argument out = operand(below(truths), false);
    const Argument scalar = real(0.25 + (0.125 * static_cast<double>(below(5))));
    switch (below(12)) {
      case 0:
        return call("aclnnAdd", {input(), operand(truths, true), scalar, out});
      case 1:
        return call("aclnnAdd", {input(), input(), scalar, out});
      case 2:
        return call("aclnnAddcdiv", {input(), input(), input(), scalar, out});
      case 3:
        return call("aclnnLeScalar", {input(), real(1.5), operand(truths, false)});
      case 4:
        return call("aclnnXLogYScalarOther", {input(), real(3), out});
      case 5:
        return call("aclnnInplaceAddcdiv", {out, input(), input(), scalar});
      case 6:
        return call("aclnnInplaceSub", {out, input(), scalar});
      case 7:
        return call("aclnnInplaceFillScalar", {out, scalar});
      case 8:
        return call("aclnnSWhere", {operand(truths, true), input(), input(), out});
      case 9:
        return call("aclnnInplaceCopy", {out, input()});
      default:
        return call("aclnnInplaceAdd", {out, input(), scalar});
    }
  }

  std::mt19937 random_;
  std::array<int64_t, 3> shape_{};
  std::array<size_t, 3> axes_{0, 1, 2};  // The order in which a call names them.
  int64_t count_ = 0;
  std::vector<Form> habits_;
};

class Chains : public testing::TestWithParam<int> {};

TEST_P(Chains, GiveTheSameBitsFusedOrNot) {
  constexpr uint32_t kChains = 32;
  const int threads = GetParam();
  const std::vector<const InstructionSet*> sets = available_instruction_sets();
  int fused_tasks = 0;
  uint32_t nans = 0;
  for (uint32_t seed = threads * kChains; seed < (threads + 1) * kChains; ++seed) {
    RandomChain fused(seed);
    RandomChain unfused(seed);
    for (const int length : groups_of(fused.tasks)) fused_tasks += length > 1 ? length : 0;

    // With no cache, even these tensors count as streaming from main memory.
    const int64_t cache_bytes = seed % 2 == 0 ? 0 : int64_t{1} << 30;
    const InstructionSet* set = sets[seed / 2 % sets.size()];
    ASSERT_TRUE(run_chain(std::move(fused.tasks), {set, threads, cache_bytes, true}).empty());
    ASSERT_TRUE(run_chain(std::move(unfused.tasks), {set, 1, cache_bytes, false}).empty());
    for (size_t i = 0; i < kBufferTypes.size(); ++i) {
      ASSERT_EQ(fused.buffers[i].first_difference(unfused.buffers[i]), -1)
          << "seed " << seed << ", buffer " << i << ", " << set->name;
      nans += fused.buffers[i].is_nan(kFewestFusedElements / 2) ? 1 : 0;
    }
  }
  // Agreement means little if nothing is fused, or everything is, or all values are NaNs.
  const double fused_share = fused_tasks / double{kChains * kChainLength};
  RecordProperty("fused_percent", static_cast<int>(100 * fused_share));
  EXPECT_GT(fused_share, 0.5);
  EXPECT_LT(fused_share, 0.95);
  EXPECT_LT(nans, kChains * kBufferTypes.size() / 10);
}

INSTANTIATE_TEST_SUITE_P(Threads, Chains, testing::Values(1, 2, 3, 7));

}  // namespace
}  // namespace foothill::cpu
