// One operator call on views of one block of memory, and what the reference makes of it.
#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "operators/description.h"
#include "support/session.h"

namespace foothill::test {

using Shape = std::vector<int64_t>;
using Bytes = std::vector<std::byte>;

struct TensorView {
  Type type;
  Shape shape;
  Shape strides;
  int64_t offset = 0;  // In elements, from `base`.
  int64_t base = 0;    // In bytes, from the start of the block.
  aclFormat format = ACL_FORMAT_ND;

  static TensorView dense(Type type, const Shape& shape);

  // Just past its last byte in the block.
  [[nodiscard]] int64_t end() const;
  // Where its elements lie in the block when it is broadcast to `to`, in row-major order.
  [[nodiscard]] std::vector<int64_t> places(const Shape& to) const;
};

struct Call {
  const Description* op;
  std::vector<TensorView> inputs;
  ScalarValue scalar;
  std::optional<TensorView> out;  // Absent in place.

  [[nodiscard]] const TensorView& output() const { return out ? *out : inputs[0]; }
  [[nodiscard]] const EntryPoints& entry_points() const { return out ? op->plain : op->in_place; }
  // The reference's promoted type, or nothing if it refuses these dtypes.
  [[nodiscard]] std::optional<Type> promoted(bool chip_has_bf16 = true) const;
  [[nodiscard]] std::string describe() const;

  // Gives each view bytes of its own, with guard bytes between them; returns the block's size.
  int64_t separate();
  [[nodiscard]] int64_t block_size() const;
};

// Descriptors that live as long as this does.
class BoundCall {
 public:
  BoundCall(const Call& call, void* block);
  ~BoundCall();
  BoundCall(const BoundCall&) = delete;
  BoundCall& operator=(const BoundCall&) = delete;

  // The status of phase one alone.
  [[nodiscard]] aclnnStatus plan() const;
  // Both phases and the synchronise; the first status that is not 0.
  [[nodiscard]] aclnnStatus run() const;

  Handles handles{};

 private:
  const EntryPoints& entry_points_;
};

std::shared_ptr<std::byte> device_memory(size_t bytes);

// Runs the call on a device copy of `block` and copies all of it back.
aclnnStatus run(const Call& call, Bytes& block);

// Checks every element of the output, and that no other byte of the block changed.
testing::AssertionResult matches_reference(const Call& call, const Bytes& block);

// A suite whose tests run once on each instruction set that this machine has, or on the GPU.
class OnEachInstructionSet : public testing::TestWithParam<std::string> {
  Session session_{Variables{{"FOOTHILL_ISA", GetParam()}, {"FOOTHILL_THREADS", "3"}}};
};
std::vector<std::string> instruction_sets();

#define ON_EACH_INSTRUCTION_SET(Suite)                                       \
  typedef OnEachInstructionSet Suite;                                        \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(instruction_sets()), \
                           [](const auto& test) { return test.param; })

}  // namespace foothill::test
