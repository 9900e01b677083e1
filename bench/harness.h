// The cases, and the timing loop that both sides share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace bench {

enum class Op : uint8_t { sub, sub_in_place, addcdiv, le_scalar, xlogy };
enum class Type : uint8_t { boolean, s8, s64, f16, bf16, f32, c64 };

inline constexpr double kAddcdivValue = 0.5;
inline constexpr double kScalarOther = 1.5;

struct Operand {
  Type type;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;

  [[nodiscard]] int64_t storage_elements() const;
  [[nodiscard]] int64_t storage_bytes() const;
};

// The last operand is the output; in place, the first is.
struct Problem {
  Op op;
  std::vector<Operand> operands;
  double alpha = 1;  // Of Sub.
};

struct NamedProblem {
  std::string name;  // group/case/size
  Problem problem;
};

std::vector<NamedProblem> all_problems();

// The same finite, non-zero values for both sides.
void fill(std::span<std::byte> storage, Type type);

// One call of an operator. It owns its preallocated operands.
using Call = std::function<void()>;

// The bytes that a call cannot avoid moving.
struct Traffic {
  int64_t read;
  int64_t written;
};

// Registers a benchmark whose set-up is not timed.
void add_benchmark(const std::string& name, Traffic traffic, std::function<Call()> prepare);

// Registers every case and lists them all, ending with an empty line.
void announce(Call (*prepare)(const Problem&));

// Keeps the operands of one registered benchmark at a time.
class Current {
 public:
  const Call& select(const std::string& name);

 private:
  std::string name_;
  Call call_;
};

// Announces the cases, and then times each one that standard input names. That lets a driver
// alternate between two processes many times a second, on a machine whose speed drifts. The calls
// must be synchronous.
void serve(Call (*prepare)(const Problem&));

}  // namespace bench
