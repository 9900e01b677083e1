#include "backend/cpu/attention/scores.h"

#include <cstring>
#include <utility>

#include "backend/cpu/gemm/float_output.h"

namespace foothill::cpu {
namespace {

// From the first element of either to the last of either.
Range hull(Range a, Range b) {
  if (a.size() <= 0 || b.size() <= 0) return a.size() > 0 ? a : b;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

// Without the keys at both ends whose shift is -inf.
Range without_hidden_ends(const float* shifts, Range keys) {
  static constexpr std::array<float, 8> kAllHidden{kHidden, kHidden, kHidden, kHidden,
                                                   kHidden, kHidden, kHidden, kHidden};
  const auto hides_eight = [&](int64_t key) {
    // NOLINTNEXTLINE(*-memory-comparison): -inf has one form.
    return std::memcmp(shifts + key, kAllHidden.data(), sizeof kAllHidden) == 0;
  };
  while (keys.size() >= 8 && hides_eight(keys.end - 8)) keys.end -= 8;
  while (keys.size() > 0 && shifts[keys.end - 1] == kHidden) --keys.end;
  while (keys.size() > 0 && shifts[keys.begin] == kHidden) ++keys.begin;
  return keys;
}

}  // namespace

BlockScores::BlockScores(CpuEncoder& run, const Attention& all, const AttentionSizes& sizes)
    : machine_(run.machine),
      kernels_(kernels_for<AttentionKernels>(machine_)),
      all_(all),
      sizes_(sizes),
      queries_(rows_for_block(run, sizes, all.query.shape[3])),
      scores_{run.scratch_of<float>(sizes.rows * sizes.pitch), sizes.pitch},
      keys_(run, sizes, all.key, HeadFactor::Role::dot),
      shifts_{run.scratch_of<float>(all.shift || all.mask ? sizes.rows * sizes.pitch : 0),
              sizes.pitch} {}

bool BlockScores::move_to(int64_t item) {
  const int64_t head = item / sizes_.blocks;
  batch_ = head / all_.key.shape[1];
  key_head_ = head % all_.key.shape[1];
  // Under a causal mask the last queries take longest, so they go first.
  const int64_t first = (sizes_.blocks - 1 - (item % sizes_.blocks)) * sizes_.rows;
  seen_.rows = std::min(sizes_.rows, sizes_.queries - first);
  reach_ = {};
  int64_t query_head = (key_head_ * sizes_.group) + (first / sizes_.positions);
  for (int64_t row = 0, position = first % sizes_.positions; row < seen_.rows; ++row, ++position) {
    if (position == sizes_.positions) {
      position = 0;
      ++query_head;
    }
    rows_[row] = {query_head, position, window_at(position), false};
    reach_ = hull(reach_, rows_[row].window);
  }
  read_rows(queries_, all_.query);
  if (std::exchange(loaded_, head) == head) return false;
  keys_.load(batch_, key_head_, key_count());
  return true;
}

Range BlockScores::window_at(int64_t position) const {
  const int64_t queries = all_.query_count(batch_);
  if (position >= queries) return {0, 0};
  const int64_t centre = position + (all_.window.is_from_end ? key_count() - queries : 0);
  const int64_t end = std::clamp<int64_t>(centre + all_.window.after + 1, 0, key_count());
  return {std::clamp<int64_t>(centre - all_.window.before, 0, end), end};
}

bool BlockScores::find_visible(int64_t first_key) {
  seen_.first_key = first_key;
  seen_.any = {};
  seen_.strips.fill({});
  for (int64_t row = 0; row < seen_.rows; ++row) {
    const Range window = rows_[row].window;
    Range keys{std::max<int64_t>(window.begin - first_key, 0),
               std::min(window.end - first_key, sizes_.columns)};
    const bool has_dense_mask = all_.mask && all_.mask->strides[3] == 1;
    if (keys.size() > 0 && has_dense_mask && !all_.shift) {
      keys = apply_dense_mask(row, keys);
    } else if (keys.size() > 0 && (all_.mask || all_.shift)) {
      keys = read_shifts(row, keys);
    }
    seen_.of_row[row] = keys.size() > 0 ? keys : Range{};
    Range& strip = seen_.strips[row / kTileRows];
    strip = hull(strip, seen_.of_row[row]);
    seen_.any = hull(seen_.any, strip);
  }
  return seen_.any.size() > 0;
}

// Most masks leave one run of keys in sight, which needs no shifts.
Range BlockScores::apply_dense_mask(int64_t row, Range keys) {
  const std::byte* const mask =
      first_element(*all_.mask) + distance_in(*all_.mask, row) + seen_.first_key;
  // The rows of a mask lie too far apart for the processor to fetch them by itself.
  for (int64_t key = 0; key < sizes_.columns; key += kCacheLine) {
    __builtin_prefetch(
        std::bit_cast<const void*>(std::bit_cast<uintptr_t>(mask) + sizes_.columns + key), 0, 2);
  }
  const auto* const first =
      static_cast<const std::byte*>(std::memchr(mask + keys.begin, 0, keys.size()));
  const auto* const last =
      static_cast<const std::byte*>(memrchr(mask + keys.begin, 0, keys.size()));
  if (first == nullptr || last == nullptr || last < first) return {};
  keys = {first - mask, last + 1 - mask};
  // The first byte is 0, so all are if each equals the next.
  rows_[row].is_shifted = std::memcmp(first, first + 1, keys.size() - 1) != 0;
  if (rows_[row].is_shifted) {
    std::fill(shifts_[row] + keys.begin, shifts_[row] + keys.end, 0);
    kernels_.hide(shifts_[row] + keys.begin, first, keys.size());
  }
  return keys;
}

Range BlockScores::read_shifts(int64_t row, Range keys) {
  rows_[row].is_shifted = true;
  float* const shifts = shifts_[row] + keys.begin;
  const int64_t first = seen_.first_key + keys.begin;
  if (all_.shift) {
    reader_of(machine_, *all_.shift, 2, distance_in(*all_.shift, row))
        .read({shifts, 0}, {0, 1}, {first, first + keys.size()});
  } else {
    std::fill_n(shifts, keys.size(), 0);
  }
  if (all_.mask) {
    const int64_t step = all_.mask->strides[3];
    const std::byte* const mask =
        first_element(*all_.mask) + distance_in(*all_.mask, row) + (first * step);
    if (step == 1) kernels_.hide(shifts, mask, keys.size());
    for (int64_t key = 0; step != 1 && key < keys.size(); ++key) {
      if (mask[key * step] != std::byte{0}) shifts[key] = kHidden;
    }
  }
  return without_hidden_ends(shifts_[row], keys);
}

float BlockScores::finish_scores(int64_t row) const {
  const Range keys = seen_.of_row[row];
  return kernels_.score(scores_[row] + keys.begin,
                        rows_[row].is_shifted ? shifts_[row] + keys.begin : nullptr, keys.size(),
                        all_.scale);
}

float BlockScores::exponentiate(int64_t row, RunningSoftmax& softmax) const {
  const Range keys = seen_.of_row[row];
  if (keys.size() == 0) return 1;
  const float largest = finish_scores(row);
  float shrinkage = 1;
  if (largest > softmax.largest) {
    // As in the kernel, what is negligible becomes 0 rather than a slow subnormal.
    const float exponent = std::exchange(softmax.largest, largest) - largest;
    shrinkage = exponent < AttentionKernels::kNegligible ? 0 : std::exp(exponent);
  }
  softmax.sum = (softmax.sum * shrinkage) +
                kernels_.exponentiate(scores_[row] + keys.begin, keys.size(), softmax.largest, 1);
  return shrinkage;
}

void BlockScores::drop(int64_t row, float* values) const {
  if (!all_.dropout) return;
  const Query& query = rows_[row];
  const int64_t number =
      (((batch_ * all_.query.shape[1]) + query.head) * sizes_.positions) + query.position;
  const int64_t first_bit = (number * all_.key.shape[2]) + seen_.first_key;
  const std::array factors{0.F, all_.dropout->scale};
  const uint8_t* const kept = elements_of<uint8_t>(all_.dropout->kept);
  for (int64_t key = seen_.of_row[row].begin; key < seen_.of_row[row].end; ++key) {
    const int64_t bit = first_bit + key;
    values[key] *= factors[(kept[bit >> 3] >> (bit & 7)) & 1];
  }
}

void BlockScores::clear_unseen(int64_t row, float* values) const {
  const Range keys = seen_.of_row[row];
  // oneDNN reads the whole block, and our kernels only the panels that are seen.
  const int64_t end = sizes_.products == BlockProducts::bf16
                          ? sizes_.columns
                          : round_up(seen_.any.end, sizes_.panel_width);
  std::fill(values, values + keys.begin, 0);
  std::fill(values + keys.end, values + end, 0);
}

void BlockScores::read_rows(FloatRows<float> to, const View& view) const {
  // The rows of one query head make a matrix.
  for (int64_t row = 0; row < seen_.rows;) {
    const int64_t count = std::min(seen_.rows - row, sizes_.positions - rows_[row].position);
    reader_of(machine_, view, 2, distance_in(view, row))
        .read({to[row], to.pitch}, {0, count}, {0, view.shape[3]});
    row += count;
  }
}

void BlockScores::store_row(const View& view, int64_t row, const float* values) const {
  store_floats_as(*machine_.instruction_set->copy_kernels, view.dtype,
                  first_element(view) + (distance_in(view, row) * size_of(view.dtype)),
                  view.strides[3], values, view.shape[3]);
}

}  // namespace foothill::cpu
