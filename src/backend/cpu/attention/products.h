// The three kinds of product in attention and its gradient. Each object serves one thread.
#pragma once

#include <optional>

#include "backend/cpu/attention/sizes.h"
#include "backend/cpu/libraries/onednn.h"

namespace foothill::cpu {

// Floats with a row for each query of a block, and a whole number of panels in a row.
FloatRows<float> rows_for_block(CpuEncoder& run, const AttentionSizes& sizes, int64_t length);

// oneDNN's product of a matrix of f32, which this rounds, and one that is in bf16 already.
class RoundedProduct {
 public:
  RoundedProduct(CpuEncoder& run, int64_t rows, int64_t columns, int64_t depth, bool is_transposed);

  // Only the first `rows` rows of `a` count, and the first `columns` columns of `to`.
  void multiply(FloatRows<float> to, FloatRows<const float> a, const std::byte* b, int64_t rows,
                int64_t columns, bool adds);
  // False if oneDNN has no kernel, or has not done all that it was given.
  [[nodiscard]] bool is_sound() const { return runner_ && runner_->finish(); }

 private:
  CopyKernels::Convert round_;
  std::optional<onednn::Runner> runner_;
  View rounded_;
  View results_;
};

// One head of the keys or of the values, as the second factor of a product.
class HeadFactor {
 public:
  enum class Role : uint8_t {
    dot,   // to[query][key] = the query's row times the key's vector
    weigh  // to[query] += the keys' vectors under the query's weights
  };

  HeadFactor(CpuEncoder& run, const AttentionSizes& sizes, const View& tensor, Role role);

  // Only the first `keys` are read.
  void load(int64_t batch, int64_t head, int64_t keys);
  // Weights must be 0 for the keys that their query does not see.
  void multiply(FloatRows<float> to, FloatRows<const float> from, const Visibility& seen);
  // oneDNN weighs whole blocks, so a NaN in a hidden key, as in a cache that is not yet filled,
  // would reach every query. Our own kernels then have to do the work again.
  [[nodiscard]] bool is_sound() const { return !rounded_ || (rounded_->is_sound() && is_finite_); }

 private:
  void pack(const OperandReader& reader) const;
  void dot_packed(FloatRows<float> to, FloatRows<const float> from, const Visibility& seen) const;
  void weigh_packed(FloatRows<float> to, FloatRows<const float> from, const Visibility& seen) const;
  void multiply_streamed(FloatRows<float> to, FloatRows<const float> from,
                         const Visibility& seen) const;

  const Machine& machine_;
  const GemmKernels& kernels_;
  const AttentionSizes& sizes_;
  const View& tensor_;
  Role role_;
  int64_t size_;          // Of a key's vector.
  int64_t distance_ = 0;  // To the head.
  int64_t keys_ = 0;
  float* floats_ = nullptr;  // The panels, or the results of streaming.
  View halves_{};            // For oneDNN, the head in bf16.
  bool is_finite_ = true;    // Whether all those heads have been.
  std::optional<RoundedProduct> rounded_;
};

// The gradient of one head of the keys or of the values.
class HeadGradient {
 public:
  HeadGradient(CpuEncoder& run, const AttentionSizes& sizes, const View& gradient);

  void clear() const;
  // Takes a vector for each query of a block.
  void set_vectors(FloatRows<const float> vectors, int64_t rows) const;
  // Adds to each key the queries' vectors under their factors, which are 0 where it is not seen.
  void add(FloatRows<const float> factors, const Visibility& seen);
  void store(int64_t batch, int64_t head) const;
  [[nodiscard]] bool is_sound() const { return !rounded_ || rounded_->is_sound(); }

 private:
  // The sums of a block of keys, as [element, key].
  [[nodiscard]] FloatRows<float> sums_from(int64_t first_key) const {
    return {sums_ + (first_key * size_), sizes_.columns};
  }

  const Machine& machine_;
  const AttentionSizes& sizes_;
  const View& gradient_;
  int64_t size_;
  float* sums_;
  FloatRows<float> vectors_;  // As [element, query].
  View halves_{};             // For oneDNN, the factors in bf16.
  std::optional<RoundedProduct> rounded_;
};

}  // namespace foothill::cpu
