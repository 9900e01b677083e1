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

enum class CType : uint8_t {
  tensor,
  tensor_list,
  scalar,
  c_bool,
  c_int,
  c_int64,
  c_float,
  c_double,
  data_type,
  string
};

enum class Role : uint8_t {
  // Of tensors.
  input,
  output,
  in_place,   // Both.
  condition,  // An input that takes no part in promotion. Any value but 0 is true.
  // Of scalars and attributes. These three are promoted with the tensors:
  operand,  // Rounded or wrapped to the promoted type, such as `other`.
  limit,    // The same, but an integer saturates.
  factor,   // Goes straight to the working type.
  // These are not:
  coefficient,  // Goes straight to the working type, and may not be of a higher category.
  value,        // Cast to the promoted type, whatever that loses.
  setting,      // Only phase one looks at it.
};

struct Parameter {
  std::string_view name;
  CType type = CType::tensor;
  Role role = Role::input;
  DTypeSet dtypes;
  bool declared_const = true;    // The manuals are not regular in this.
  bool confirmed = true;         // Whether a manual gives the dtype list.
  bool is_optional = false;      // It may be null.
  bool has_first_dtype = false;  // It must have that of the first parameter.
  bool ignored = false;          // A tensor that is neither checked nor touched.
  bool divides = false;          // An integer formula divides by it.

  [[nodiscard]] constexpr bool is_read() const {
    return role == Role::input || role == Role::in_place || role == Role::condition;
  }
  [[nodiscard]] constexpr bool is_written() const {
    return role == Role::output || role == Role::in_place;
  }
  [[nodiscard]] constexpr bool promotes_as_scalar() const {
    return role == Role::operand || role == Role::limit || role == Role::factor;
  }
  [[nodiscard]] constexpr bool has_dtypes() const { return type <= CType::scalar; }

  [[nodiscard]] constexpr Parameter as_const() const { return with(&Parameter::declared_const); }
  [[nodiscard]] constexpr Parameter as_mutable() const {
    return with(&Parameter::declared_const, false);
  }
  [[nodiscard]] constexpr Parameter unconfirmed() const {
    return with(&Parameter::confirmed, false);
  }
  [[nodiscard]] constexpr Parameter optional() const { return with(&Parameter::is_optional); }
  [[nodiscard]] constexpr Parameter like_first() const { return with(&Parameter::has_first_dtype); }
  [[nodiscard]] constexpr Parameter unused() const { return with(&Parameter::ignored); }
  [[nodiscard]] constexpr Parameter divisor() const { return with(&Parameter::divides); }

 private:
  [[nodiscard]] constexpr Parameter with(bool Parameter::* flag, bool value = true) const {
    Parameter changed = *this;
    changed.*flag = value;
    return changed;
  }
};

// Such as "aclTensor*" or "int64_t".
std::string_view c_name(CType type);

inline constexpr size_t kMaxParameters = 8;
inline constexpr size_t kMaxListMembers = 4096;

// A copy of what the client passed to phase one. The parameter's type says which members are set.
struct Argument {
  bool present;  // Only an optional one may be absent.
  View view;
  Scalar scalar;        // Also of an attribute.
  const char* text;     // Null for a number.
  const View* members;  // Of a list.
  size_t member_count;
};

class Operator {
 public:
  struct Signature {
    std::string name;         // Such as "aclnnSub".
    std::string_view header;  // Its file under aclnnop/.
    std::string summary;      // Such as "out = self - alpha * other".
    std::vector<Parameter> parameters;
    Products not_listed_for = 0;  // The chips that the manuals leave out.
  };

  explicit Operator(Signature signature) : signature_(std::move(signature)) {}
  virtual ~Operator() = default;

  [[nodiscard]] const Signature& signature() const { return signature_; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return signature_.parameters; }
  [[nodiscard]] bool is_listed_for(const Chip& chip) const {
    return (signature_.not_listed_for & chip.family.product) == 0;
  }

  // Phase one: checks one argument for each parameter. It reads no tensor data.
  [[nodiscard]] virtual TaskPtr plan(std::span<Argument> arguments, const Chip& chip) const = 0;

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
