// An operator as the rest of the library sees it: a C signature and a way to plan a task.
// Its header, entry points and row in the reference all follow from this.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/chip.h"
#include "core/task.h"

namespace foothill {

enum class Role : uint8_t {
  input,        // A tensor.
  output,       // A tensor.
  in_place,     // A tensor that is both.
  operand,      // A scalar that is promoted with the tensors, such as `other`.
  coefficient,  // A scalar that goes straight to the working type, such as `alpha`.
};

struct Parameter {
  std::string_view name;
  Role role = Role::input;
  DTypeSet dtypes;
  bool declared_const = true;  // The manuals are not regular in this.
  bool confirmed = true;       // Whether a manual gives the dtype list.

  [[nodiscard]] constexpr bool is_read() const {
    return role == Role::input || role == Role::in_place;
  }
  [[nodiscard]] constexpr bool is_written() const {
    return role == Role::output || role == Role::in_place;
  }
  [[nodiscard]] constexpr bool is_tensor() const { return is_read() || is_written(); }

  [[nodiscard]] constexpr Parameter as_const() const {
    return {name, role, dtypes, true, confirmed};
  }
  [[nodiscard]] constexpr Parameter unconfirmed() const {
    return {name, role, dtypes, declared_const, false};
  }
};

inline constexpr size_t kMaxParameters = 8;

// A copy of what a descriptor held when phase one was called. The parameter's role says which
// member is set.
struct Argument {
  View view;
  Scalar scalar;
};

class Operator {
 public:
  struct Signature {
    std::string name;         // Such as "aclnnSub".
    std::string_view header;  // Its file under aclnnop/.
    std::string summary;      // Such as "out = self - alpha * other".
    std::vector<Parameter> parameters;
  };

  explicit Operator(Signature signature) : signature_(std::move(signature)) {}
  virtual ~Operator() = default;

  [[nodiscard]] const Signature& signature() const { return signature_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return signature_.parameters; }

  // Phase one: checks one argument for each parameter. It reads no tensor data.
  [[nodiscard]] virtual TaskPtr plan(std::span<const Argument> arguments,
                                     const Chip& chip) const = 0;

 private:
  Signature signature_;
};

// Called while the library loads.
void register_operator(std::unique_ptr<Operator> op);

// Sorted by name.
std::vector<const Operator*> all_operators();
// Null if there is none.
const Operator* find_operator(std::string_view name);

// Refuses an address that the tensor's elements cannot have. Null passes: it can be set later.
void check_alignment(const Parameter& parameter, DType dtype, const void* data);

}  // namespace foothill
