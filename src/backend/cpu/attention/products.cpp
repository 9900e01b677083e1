#include "backend/cpu/attention/products.h"

#include <cstring>

#include "backend/cpu/gemm/float_output.h"
#include "backend/cpu/map/box.h"

namespace foothill::cpu {
namespace {

const CopyKernels& copy_kernels_of(const Machine& machine) {
  return *machine.instruction_set->copy_kernels;
}

CopyKernels::Convert rounding_to_bf16(const Machine& machine) {
  return copy_kernels_of(machine).convert[index_of(DType::f32)][index_of(DType::bf16)];
}

// Fills a dense matrix of bf16, whose rows past `rows` become 0.
void round_rows(CopyKernels::Convert round, const View& to, FloatRows<const float> from,
                int64_t rows) {
  const int64_t pitch = to.shape[1] * size_of(DType::bf16);
  for (int64_t row = 0; row < rows; ++row) {
    round(to.data + (row * pitch), reinterpret_cast<const std::byte*>(from[row]), to.shape[1]);
  }
  std::memset(to.data + (rows * pitch), 0, (to.shape[0] - rows) * pitch);
}

void add_rows(FloatRows<float> to, FloatRows<const float> from, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    std::transform(to[row], to[row] + columns, from[row], to[row], std::plus());
  }
}

// Calls body(columns, kernel) for the panels in a range, two at a time where a kernel takes two.
template <class Body>
void for_panels(const GemmKernels& kernels, int64_t begin, int64_t end, const Body& body) {
  const int64_t width = kernels.panel_width;
  for (int64_t first = begin; first < end;) {
    const bool takes_two = kernels.double_tile != nullptr && first + width < end;
    const int64_t next = first + (takes_two ? 2 * width : width);
    body(Range{first, next}, takes_two ? kernels.double_tile : kernels.tile);
    first = next;
  }
}

bool are_finite(const uint16_t* bf16_bits, int64_t count) {
  constexpr int16_t kExponent = 0x7F80;
  int16_t greatest = 0;
  for (int64_t i = 0; i < count; ++i) {
    greatest = std::max(greatest, static_cast<int16_t>(bf16_bits[i] & kExponent));
  }
  return greatest != kExponent;
}

bool meet(Range a, Range b) { return a.begin < b.end && b.begin < a.end; }

}  // namespace

FloatRows<float> rows_for_block(CpuEncoder& run, const AttentionSizes& sizes, int64_t length) {
  const int64_t pitch = round_up(length, sizes.panel_width);
  return {run.scratch_of<float>(saturating_multiply(sizes.rows, pitch)), pitch};
}

// ---- RoundedProduct

RoundedProduct::RoundedProduct(CpuEncoder& run, int64_t rows, int64_t columns, int64_t depth,
                               bool is_transposed)
    : round_(rounding_to_bf16(run.machine)),
      rounded_(run.temporary(DType::bf16, {rows, depth})),
      results_(run.temporary(DType::f32, {rows, columns})) {
  auto plan = onednn::plan_for(onednn::Problem::product(rows, columns, depth, is_transposed));
  if (plan) runner_.emplace(run, std::move(plan));
}

void RoundedProduct::multiply(FloatRows<float> to, FloatRows<const float> a, const std::byte* b,
                              int64_t rows, int64_t columns, bool adds) {
  round_rows(round_, rounded_, a, rows);
  runner_->set_weights(b);
  runner_->run(results_.data, rounded_.data);
  const FloatRows<const float> results{elements_of<float>(results_), results_.shape[1]};
  if (adds) return add_rows(to, results, rows, columns);
  for (int64_t row = 0; row < rows; ++row) std::copy_n(results[row], columns, to[row]);
}

// ---- HeadFactor

HeadFactor::HeadFactor(CpuEncoder& run, const AttentionSizes& sizes, const View& tensor, Role role)
    : machine_(run.machine),
      kernels_(kernels_for<GemmKernels>(machine_)),
      sizes_(sizes),
      tensor_(tensor),
      role_(role),
      size_(tensor.shape[3]) {
  if (sizes.products == BlockProducts::bf16) {
    halves_ = run.temporary(DType::bf16, {sizes.keys, size_});
    const bool dots = role == Role::dot;
    rounded_.emplace(run, sizes.rows, dots ? sizes.columns : size_, dots ? size_ : sizes.columns,
                     dots);
  } else {
    const int64_t vectors = sizes.products == BlockProducts::packed ? sizes.keys : sizes.rows;
    floats_ =
        run.scratch_of<float>(saturating_multiply(vectors, round_up(size_, sizes.panel_width)));
  }
}

void HeadFactor::load(int64_t batch, int64_t head, int64_t keys) {
  distance_ = (batch * tensor_.strides[0]) + (head * tensor_.strides[1]);
  keys_ = keys;
  if (sizes_.products == BlockProducts::packed) {
    pack(reader_of(machine_, tensor_, role_ == Role::dot ? 2 : 3, distance_));
  } else if (sizes_.products == BlockProducts::bf16) {
    copy_view(copy_kernels_of(machine_), sliced(halves_, 0, 0, keys),
              restrided(tensor_, {keys, size_}, strides_of(tensor_).axes(2, 4), distance_));
    const int64_t pitch = size_ * size_of(DType::bf16);
    std::memset(halves_.data + (keys * pitch), 0, (round_up(keys, sizes_.columns) - keys) * pitch);
    if (role_ == Role::weigh)
      is_finite_ &= are_finite(elements_of<uint16_t>(halves_), keys * size_);
  }
}

// To dot, a panel has some keys. To weigh, it has some elements of each key of one block.
void HeadFactor::pack(const OperandReader& reader) const {
  constexpr int64_t kMostDepth = OperandReader::kMostDepth;
  const int64_t width = sizes_.panel_width;
  if (role_ == Role::dot) {
    for (int64_t key = 0; key < keys_; key += width) {
      for (int64_t k = 0; k < size_; k += kMostDepth) {
        reader.pack(floats_ + (key * size_) + (k * width), {key, std::min(key + width, keys_)},
                    {k, std::min(k + kMostDepth, size_)});
      }
    }
    return;
  }
  float* panel = floats_;
  for (int64_t key = 0; key < keys_; key += sizes_.columns) {
    for (int64_t element = 0; element < size_; element += width, panel += width * sizes_.columns) {
      reader.pack(panel, {element, std::min(element + width, size_)},
                  {key, std::min(key + sizes_.columns, keys_)});
    }
  }
}

void HeadFactor::multiply(FloatRows<float> to, FloatRows<const float> from,
                          const Visibility& seen) {
  const bool dots = role_ == Role::dot;
  if (sizes_.products == BlockProducts::streamed) return multiply_streamed(to, from, seen);
  if (!rounded_) return dots ? dot_packed(to, from, seen) : weigh_packed(to, from, seen);
  rounded_->multiply(to, from, first_element(selected(halves_, 0, seen.first_key)), seen.rows,
                     dots ? seen.any.end : size_, !dots);
}

void HeadFactor::multiply_streamed(FloatRows<float> to, FloatRows<const float> from,
                                   const Visibility& seen) const {
  const Range keys{seen.first_key + seen.any.begin, seen.first_key + seen.any.end};
  if (role_ == Role::dot) {
    return reader_of(machine_, tensor_, 2, distance_)
        .multiply({to.first + seen.any.begin, to.pitch}, from, seen.rows, keys, {0, size_});
  }
  reader_of(machine_, tensor_, 3, distance_)
      .multiply({floats_, to.pitch}, {from.first + seen.any.begin, from.pitch}, seen.rows,
                {0, size_}, keys);
  add_rows(to, {floats_, to.pitch}, seen.rows, size_);
}

// A panel stays in the first-level cache while the strips pass it.
void HeadFactor::dot_packed(FloatRows<float> to, FloatRows<const float> from,
                            const Visibility& seen) const {
  const int64_t width = sizes_.panel_width;
  for_panels(kernels_, seen.any.begin / width * width, seen.any.end, [&](Range keys, auto tile) {
    const float* const panel = floats_ + ((seen.first_key + keys.begin) * size_);
    for (int64_t row = 0; row < seen.rows; row += kTileRows) {
      if (!meet(seen.of_strip(row), keys)) continue;
      tile({to[row] + keys.begin, to.pitch}, {from[row], from.pitch},
           std::min(kTileRows, seen.rows - row), {panel, width, width * size_}, size_, false);
    }
  });
}

void HeadFactor::weigh_packed(FloatRows<float> to, FloatRows<const float> from,
                              const Visibility& seen) const {
  const int64_t width = sizes_.panel_width;
  const float* const block = floats_ + (seen.first_key * round_up(size_, width));
  for_panels(kernels_, 0, size_, [&](Range elements, auto tile) {
    for (int64_t row = 0; row < seen.rows; row += kTileRows) {
      const Range keys = seen.of_strip(row);
      if (keys.size() == 0) continue;
      const float* const panel = block + (elements.begin * sizes_.columns) + (keys.begin * width);
      tile({to[row] + elements.begin, to.pitch}, {from[row] + keys.begin, from.pitch},
           std::min(kTileRows, seen.rows - row), {panel, width, width * sizes_.columns},
           keys.size(), true);
    }
  });
}

// ---- HeadGradient

HeadGradient::HeadGradient(CpuEncoder& run, const AttentionSizes& sizes, const View& gradient)
    : machine_(run.machine),
      sizes_(sizes),
      gradient_(gradient),
      size_(gradient.shape[3]),
      sums_(run.scratch_of<float>(saturating_multiply(sizes.keys, size_))),
      vectors_{run.scratch_of<float>(saturating_multiply(size_, sizes.rows)), sizes.rows} {
  if (sizes.products != BlockProducts::bf16) return;
  halves_ = run.temporary(DType::bf16, {sizes.rows, sizes.columns});
  rounded_.emplace(run, size_, sizes.columns, sizes.rows, false);
}

void HeadGradient::clear() const { std::fill_n(sums_, sizes_.keys * size_, 0); }

void HeadGradient::set_vectors(FloatRows<const float> vectors, int64_t rows) const {
  if (rows < sizes_.rows) std::fill_n(vectors_.first, size_ * vectors_.pitch, 0);
  const auto matrix = [&](const float* first, const Shape& strides) {
    return restrided(dense_view(const_cast<float*>(first), DType::f32, {}), {size_, rows}, strides);
  };
  copy_view(copy_kernels_of(machine_), matrix(vectors_.first, {vectors_.pitch, 1}),
            matrix(vectors.first, {1, vectors.pitch}));
}

void HeadGradient::add(FloatRows<const float> factors, const Visibility& seen) {
  const FloatRows<float> sums = sums_from(seen.first_key);
  if (rounded_) {
    round_rows(rounding_to_bf16(machine_), halves_, factors, seen.rows);
    return rounded_->multiply(sums, vectors_, halves_.data, size_, seen.any.end, true);
  }
  const int64_t width = sizes_.panel_width;
  const auto add_panels = [&](Range keys, auto tile) {
    Range rows{seen.rows, 0};
    for (int64_t row = 0; row < seen.rows; row += kTileRows) {
      if (!meet(seen.of_strip(row), keys)) continue;
      rows = {std::min(rows.begin, row), std::min(row + kTileRows, seen.rows)};
    }
    for (int64_t element = 0; element < size_ && rows.size() > 0; element += kTileRows) {
      tile({sums[element] + keys.begin, sums.pitch},
           {vectors_[element] + rows.begin, vectors_.pitch}, std::min(kTileRows, size_ - element),
           {factors[rows.begin] + keys.begin, factors.pitch, width}, rows.size(), true);
    }
  };
  for_panels(kernels_for<GemmKernels>(machine_), seen.any.begin / width * width, seen.any.end,
             add_panels);
}

void HeadGradient::store(int64_t batch, int64_t head) const {
  const View target = selected(selected(gradient_, 0, batch), 0, head);
  const int64_t element_size = size_of(target.dtype);
  // A piece is turned in f32, so that whole rows can be converted.
  constexpr int64_t kSide = 64;
  alignas(kCacheLine) std::array<float, kSide * kSide> turned;
  for (int64_t first_key = 0; first_key < target.shape[0];) {
    const int64_t offset = first_key % sizes_.columns;
    const int64_t keys = std::min({kSide, target.shape[0] - first_key, sizes_.columns - offset});
    const FloatRows<float> sums = sums_from(first_key - offset);
    for (int64_t element = 0; element < size_; element += kSide) {
      const int64_t length = std::min(kSide, size_ - element);
      const View piece = dense_view(turned.data(), DType::f32, {keys, length});
      copy_view(copy_kernels_of(machine_), piece,
                restrided(dense_view(sums[element] + offset, DType::f32, {}), {keys, length},
                          {1, sums.pitch}));
      for (int64_t key = 0; key < keys; ++key) {
        const int64_t place =
            ((first_key + key) * target.strides[0]) + (element * target.strides[1]);
        store_floats_as(copy_kernels_of(machine_), target.dtype,
                        first_element(target) + (place * element_size), target.strides[1],
                        &turned[key * length], length);
      }
    }
    first_key += keys;
  }
}

}  // namespace foothill::cpu
