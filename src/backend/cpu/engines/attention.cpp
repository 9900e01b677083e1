#include "backend/cpu/engines/attention.h"

#include <cmath>
#include <utility>

#include "backend/cpu/engines/factor.h"
#include "backend/cpu/engines/float_output.h"
#include "backend/cpu/parallel.h"

namespace foothill::cpu {
namespace {

constexpr float kHidden = -INFINITY;
// With more queries for a head of the keys, that head is worth widening into panels.
constexpr int64_t kMostStreamedQueries = 2 * kTileRows;
constexpr int64_t kScoresPerThread = 4 << 10;

// A strip is up to kTileRows queries that share a head of the keys. They are numbered by query
// head and then by position, so that those of a strip see much the same keys.
struct AttentionSizes {
  AttentionSizes(const Attention& all, int64_t panel_width)
      : positions(all.query.shape[2]),
        group(all.query.shape[1] / all.key.shape[1]),
        strips(divide_up(group * positions, kTileRows)),
        depth(all.query.shape[3]),
        keys(round_up(all.key.shape[2], panel_width)),
        width(round_up(all.out.shape[3], panel_width)) {}

  int64_t positions;
  int64_t group;
  int64_t strips;  // For each head of the keys.
  int64_t depth;
  int64_t keys;  // This and the width of a value are whole panels.
  int64_t width;
};

// One thread's share.
class AttentionWorker {
 public:
  AttentionWorker(Run& run, const Attention& all, const AttentionSizes& sizes)
      : machine_(run.machine),
        kernels_(kernels_for<ProductKernels>(machine_)),
        all_(all),
        sizes_(sizes),
        streams_(sizes.group * sizes.positions <= kMostStreamedQueries &&
                 keys_of(0, 0).can_stream() && values_of(0, 0).can_stream()),
        queries_{run.scratch_of<float>(kTileRows * sizes.depth), sizes.depth},
        scores_{run.scratch_of<float>(kTileRows * sizes.keys), sizes.keys},
        shifts_{run.scratch_of<float>(kTileRows * sizes.keys), sizes.keys},
        results_{run.scratch_of<float>(kTileRows * sizes.width), sizes.width},
        packed_keys_(streams_
                         ? nullptr
                         : run.scratch_of<float>(saturating_multiply(sizes.keys, sizes.depth))),
        packed_values_(streams_
                           ? nullptr
                           : run.scratch_of<float>(saturating_multiply(sizes.keys, sizes.width))) {}

  void attend_strip(int64_t item) {
    const int64_t shared = item / sizes_.strips;
    batch_ = shared / all_.key.shape[1];
    key_head_ = shared % all_.key.shape[1];
    first_ = item % sizes_.strips * kTileRows;
    rows_ = std::min(kTileRows, (sizes_.group * sizes_.positions) - first_);
    if (!streams_ && std::exchange(packed_, shared) != shared) pack();

    const Range seen = read_shifts();
    std::array<Exponentials, kTileRows> totals{};
    if (seen.size() > 0) {
      score(seen);
      const int64_t padded = round_up(seen.size(), kernels_.panel_width);
      for (int64_t row = 0; row < rows_; ++row) {
        totals[row] = kernels_.exponentiate(scores_[row] + seen.begin, shifts_[row] + seen.begin,
                                            padded, all_.scale);
      }
      weigh_values(seen);
    }
    for (int64_t row = 0; row < rows_; ++row) deliver(row, totals[row]);
  }

 private:
  [[nodiscard]] int64_t position_of(int64_t row) const { return (first_ + row) % sizes_.positions; }

  // In elements, to the row's place in a tensor that has the axes of the queries.
  [[nodiscard]] int64_t distance_in(const View& view, int64_t row) const {
    const int64_t head = (key_head_ * sizes_.group) + ((first_ + row) / sizes_.positions);
    return (batch_ * view.strides[0]) + (head * view.strides[1]) +
           (position_of(row) * view.strides[2]);
  }

  [[nodiscard]] FactorReader reader_of(const View& view, int line_axis, int64_t distance) const {
    return {machine_,
            {Lines::of(view, line_axis, 5 - line_axis).moved_by(distance)},
            view.shape[5 - line_axis]};
  }
  [[nodiscard]] FactorReader keys_of(int64_t batch, int64_t head) const {
    return reader_of(all_.key, 2, (batch * all_.key.strides[0]) + (head * all_.key.strides[1]));
  }
  [[nodiscard]] FactorReader values_of(int64_t batch, int64_t head) const {
    return reader_of(all_.value, 3,
                     (batch * all_.value.strides[0]) + (head * all_.value.strides[1]));
  }

  [[nodiscard]] int64_t length_in(std::span<const int64_t> lengths, int64_t whole) const {
    return lengths.empty() ? whole : lengths[lengths.size() == 1 ? 0 : batch_];
  }
  [[nodiscard]] int64_t key_count() const { return length_in(all_.key_lengths, all_.key.shape[2]); }

  void pack_all(const FactorReader& from, float* to, int64_t lines, int64_t depth) const {
    const int64_t width = kernels_.panel_width;
    for (int64_t line = 0; line < lines; line += width) {
      for (int64_t k = 0; k < depth; k += FactorReader::kMostDepth) {
        from.pack(to + (line * depth) + (k * width), {line, std::min(line + width, lines)},
                  {k, std::min(k + FactorReader::kMostDepth, depth)});
      }
    }
  }

  void pack() const {
    pack_all(keys_of(batch_, key_head_), packed_keys_, key_count(), sizes_.depth);
    pack_all(values_of(batch_, key_head_), packed_values_, all_.out.shape[3], key_count());
  }

  [[nodiscard]] Range window_of(int64_t row) const {
    const int64_t queries = length_in(all_.query_lengths, sizes_.positions);
    if (position_of(row) >= queries) return {0, 0};
    const int64_t centre = position_of(row) + (all_.window.is_from_end ? key_count() - queries : 0);
    const int64_t end = std::clamp<int64_t>(centre + all_.window.after + 1, 0, key_count());
    return {std::clamp<int64_t>(centre - all_.window.before, 0, end), end};
  }

  // Fills the row's shifts within its window, and returns the keys from the first to the last that
  // it sees.
  [[nodiscard]] Range read_shift(int64_t row) const {
    Range seen = window_of(row);
    float* const shift = shifts_[row];
    if (all_.shift) {
      reader_of(*all_.shift, 2, distance_in(*all_.shift, row))
          .read({shift + seen.begin, 0}, {0, 1}, seen);
    } else {
      std::fill(shift + seen.begin, shift + seen.end, 0);
    }
    if (all_.mask) {
      const std::byte* const mask = first_element(*all_.mask) + distance_in(*all_.mask, row);
      for (int64_t key = seen.begin; key < seen.end; ++key) {
        if (mask[key * all_.mask->strides[3]] != std::byte{0}) shift[key] = kHidden;
      }
    }
    static constexpr std::array<float, 8> kAllHidden{kHidden, kHidden, kHidden, kHidden,
                                                     kHidden, kHidden, kHidden, kHidden};
    const auto hides_eight = [&](int64_t key) {
      // NOLINTNEXTLINE(*-memory-comparison): -inf has one form.
      return std::memcmp(shift + key, kAllHidden.data(), sizeof kAllHidden) == 0;
    };
    while (seen.size() >= 8 && hides_eight(seen.end - 8)) seen.end -= 8;
    while (seen.size() > 0 && shift[seen.end - 1] == kHidden) --seen.end;
    while (seen.size() > 0 && shift[seen.begin] == kHidden) ++seen.begin;
    return seen;
  }

  // The keys that any row sees, from the start of a panel. A causal mask so halves the work.
  [[nodiscard]] Range read_shifts() const {
    std::array<Range, kTileRows> own{};
    Range seen{sizes_.keys, 0};
    for (int64_t row = 0; row < rows_; ++row) {
      own[row] = read_shift(row);
      if (own[row].size() > 0)
        seen = {std::min(seen.begin, own[row].begin), std::max(seen.end, own[row].end)};
    }
    if (seen.size() <= 0) return {0, 0};
    seen.begin -= seen.begin % kernels_.panel_width;
    const int64_t end = round_up(seen.end, kernels_.panel_width);
    for (int64_t row = 0; row < rows_; ++row) {
      std::fill(shifts_[row] + seen.begin,
                shifts_[row] + std::clamp(own[row].begin, seen.begin, end), kHidden);
      std::fill(shifts_[row] + std::clamp(own[row].end, seen.begin, end), shifts_[row] + end,
                kHidden);
    }
    return seen;
  }

  void score(Range seen) const {
    for (int64_t row = 0; row < rows_; ++row) {
      reader_of(all_.query, 2, distance_in(all_.query, row))
          .read({queries_[row], 0}, {0, 1}, {0, sizes_.depth});
    }
    const FloatRows<const float> queries{queries_.first, queries_.pitch};
    if (streams_) {
      return keys_of(batch_, key_head_)
          .multiply({scores_.first + seen.begin, scores_.pitch}, queries, rows_, seen,
                    {0, sizes_.depth});
    }
    const int64_t width = kernels_.panel_width;
    for (int64_t key = seen.begin; key < seen.end; key += width) {
      kernels_.tile({scores_.first + key, scores_.pitch}, queries, rows_,
                    {packed_keys_ + (key * sizes_.depth), width}, sizes_.depth, false);
    }
  }

  void weigh_values(Range seen) const {
    const FloatRows<const float> weights{scores_.first + seen.begin, scores_.pitch};
    if (streams_)
      return values_of(batch_, key_head_)
          .multiply(results_, weights, rows_, {0, all_.out.shape[3]}, seen);
    const int64_t width = kernels_.panel_width;
    for (int64_t column = 0; column < sizes_.width; column += width) {
      kernels_.tile({results_.first + column, results_.pitch}, weights, rows_,
                    {packed_values_ + (column * key_count()) + (seen.begin * width), width},
                    seen.size(), false);
    }
  }

  void deliver(int64_t row, Exponentials total) const {
    const View& out = all_.out;
    const std::span result(results_[row], out.shape[3]);
    const float share = 1 / total.sum;
    if (total.sum == 0) {
      std::ranges::fill(result, 0);
    } else {
      for (float& element : result) element *= share;
    }
    store_floats_as(*machine_.instruction_set->movers, out.dtype,
                    first_element(out) + (distance_in(out, row) * size_of(out.dtype)),
                    out.strides[3], result.data(), out.shape[3]);
    if (!all_.log_sums) return;
    reinterpret_cast<float*>(first_element(*all_.log_sums))[distance_in(*all_.log_sums, row)] =
        total.sum == 0 ? kHidden : total.largest + std::log(total.sum);
  }

  const Machine& machine_;
  const ProductKernels& kernels_;
  const Attention& all_;
  const AttentionSizes sizes_;
  const bool streams_;
  const FloatRows<float> queries_;
  const FloatRows<float> scores_;
  const FloatRows<float> shifts_;
  const FloatRows<float> results_;
  float* const packed_keys_;
  float* const packed_values_;
  int64_t packed_ = -1;  // The batch and head that those hold.

  // The strip.
  int64_t batch_ = 0;
  int64_t key_head_ = 0;
  int64_t first_ = 0;
  int64_t rows_ = 0;
};

}  // namespace

void attend(Run& run, const Attention& attention) {
  const AttentionSizes sizes(attention, kernels_for<ProductKernels>(run.machine).panel_width);
  const int64_t items = attention.key.shape[0] * attention.key.shape[1] * sizes.strips;
  if (items == 0) return;
  const int64_t scores = saturating_multiply(items * kTileRows, sizes.keys);
  const auto parts = static_cast<int>(std::clamp<int64_t>(
      scores / kScoresPerThread, 1, std::min<int64_t>(run.machine.threads, items)));
  std::vector<AttentionWorker> workers;
  workers.reserve(parts);
  for (int part = 0; part < parts; ++part) workers.emplace_back(run, attention, sizes);
  parallel_for(run.machine.threads, parts, items, [&](int part, int64_t item, int64_t end) {
    // A copy of its own, since neighbours in the vector would share lines of the cache.
    AttentionWorker worker = workers[part];
    for (; item < end; ++item) worker.attend_strip(item);
  });
}

}  // namespace foothill::cpu
