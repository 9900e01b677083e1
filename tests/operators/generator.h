#pragma once

#include <random>

#include "operators/call.h"

namespace foothill::test {

// Seeded random calls and data. It avoids the standard distributions, which differ by library.
class Generator {
 public:
  explicit Generator(uint64_t seed) : engine_(seed) {}

  // Both ends included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool one_in(int64_t chances) { return between(1, chances) == 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[engine_() % choices.size()];
  }

  // A special value, a small one, or any bit pattern.
  Number number(Type type);
  // Noise, with such numbers where the call's inputs are.
  Bytes block_for(const Call& call);

  // Dtypes that the reference accepts, more often all the same than chance would have it.
  Call typed_call(const Description& op);
  Shape shape(int64_t most_elements);
  // A shape that broadcasts to `shape`.
  Shape narrower(const Shape& shape);
  // Dense, permuted, padded or stepped; no two elements share a place.
  TensorView view(Type type, const Shape& shape);
  // Any layouts, each in bytes of its own.
  Call laid_out_call(const Description& op, const Shape& shape);

 private:
  Call dtypes(const Description& op, bool in_place);
  Bytes data(const Call& call);

  std::mt19937_64 engine_;
};

}  // namespace foothill::test
