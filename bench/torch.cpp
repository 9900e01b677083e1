// The peer: PyTorch's own CPU kernels, with preallocated outputs and no autograd.
#include <ATen/core/Tensor.h>
#include <ATen/ops/addcdiv.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/le.h>
#include <ATen/ops/sub.h>
#include <ATen/ops/xlogy.h>
#include <c10/core/InferenceMode.h>

#include <array>
#include <iostream>

#include "harness.h"

namespace bench {
namespace {

at::Tensor make_tensor(const Operand& operand) {
  constexpr std::array kTypes{at::kBool,     at::kChar,  at::kLong,        at::kHalf,
                              at::kBFloat16, at::kFloat, at::kComplexFloat};
  const at::Tensor storage =
      at::empty({operand.storage_elements()}, kTypes[static_cast<size_t>(operand.type)]);
  fill({static_cast<std::byte*>(storage.data_ptr()), storage.nbytes()}, operand.type);
  return storage.as_strided(operand.shape, operand.strides);
}

Call prepare(const Problem& problem) {
  std::vector<at::Tensor> t;
  t.reserve(problem.operands.size());
  for (const Operand& operand : problem.operands) t.push_back(make_tensor(operand));
  switch (problem.op) {
    case Op::sub:
      return [t, alpha = problem.alpha == 1 ? at::Scalar(1) : at::Scalar(problem.alpha)]() mutable {
        at::sub_out(t[2], t[0], t[1], alpha);
      };
    case Op::sub_in_place:
      return [t] { t[0].sub_(t[1]); };
    case Op::addcdiv:
      return [t]() mutable { at::addcdiv_out(t[3], t[0], t[1], t[2], kAddcdivValue); };
    case Op::le_scalar:
      return [t]() mutable { at::le_out(t[1], t[0], kScalarOther); };
    default:
      return [t]() mutable { at::xlogy_out(t[1], t[0], kScalarOther); };
  }
}

}  // namespace
}  // namespace bench

int main() try {
  const c10::InferenceMode inference_mode;
  bench::serve(bench::prepare);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
