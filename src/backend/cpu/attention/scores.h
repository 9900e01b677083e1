#pragma once

#include <cmath>

#include "backend/cpu/attention/products.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/simd/attention.h"

namespace foothill::cpu {

inline constexpr float kHidden = -INFINITY;

// The softmax of one query over the blocks of keys so far.
struct RunningSoftmax {
  float largest = kHidden;
  float sum = 0;  // Of exp(score - largest).
};

// What attention and its gradient share: the scores of one block after another, on one thread.
// Threads write to their own objects, which therefore share no line of the cache.
class alignas(kCacheLine) BlockScores {
 protected:
  BlockScores(CpuEncoder& run, const Attention& all, const AttentionSizes& sizes);

  // Reads the queries of a block. Returns whether it has another head of the keys than the last.
  bool move_to(int64_t item);

  // Calls body() for each block of keys of which any is seen, with their products in `scores_`.
  template <class Body>
  void for_each_key_block(const Body& body) {
    for (int64_t first = reach_.begin - (reach_.begin % sizes_.columns); first < reach_.end;
         first += sizes_.columns) {
      if (!find_visible(first)) continue;
      keys_.multiply(scores_, queries_, seen_);
      body();
    }
  }

  // Scales, shifts and masks a row's products. Returns the largest score.
  [[nodiscard]] float finish_scores(int64_t row) const;
  // Turns a row's products into exp(score - largest), with the largest so far. Returns the factor
  // by which that shrinks the earlier blocks' weights.
  float exponentiate(int64_t row, RunningSoftmax& softmax) const;
  // Applies the row's dropout, if there is any, to its values for the keys that it sees.
  void drop(int64_t row, float* values) const;
  // Sets the row's other values to 0.
  void clear_unseen(int64_t row, float* values) const;

  // These are for tensors that have the axes of the queries.
  void read_rows(FloatRows<float> to, const View& view) const;
  void store_row(const View& view, int64_t row, const float* values) const;
  [[nodiscard]] float& statistic_in(const View& view, int64_t row) const {
    return reinterpret_cast<float*>(first_element(view))[distance_in(view, row)];
  }

  [[nodiscard]] int64_t key_count() const { return all_.key_count(batch_); }

  const Machine& machine_;
  const AttentionKernels& kernels_;
  const Attention& all_;
  const AttentionSizes& sizes_;
  const FloatRows<float> queries_;
  const FloatRows<float> scores_;
  HeadFactor keys_;
  int64_t batch_ = 0;
  int64_t key_head_ = 0;
  Visibility seen_;

 private:
  struct Query {
    int64_t head;
    int64_t position;
    Range window;
    bool is_shifted;  // Whether `shifts_` has a row for it in this block of keys.
  };

  // In elements, to the row's place in a tensor that has the axes of the queries.
  [[nodiscard]] int64_t distance_in(const View& view, int64_t row) const {
    return (batch_ * view.strides[0]) + (rows_[row].head * view.strides[1]) +
           (rows_[row].position * view.strides[2]);
  }
  [[nodiscard]] Range window_at(int64_t position) const;
  // Sets `seen_` and the shifts. Returns whether any key is seen.
  bool find_visible(int64_t first_key);
  // These two narrow the keys to those from the first to the last that the row sees.
  [[nodiscard]] Range apply_dense_mask(int64_t row, Range keys);
  [[nodiscard]] Range read_shifts(int64_t row, Range keys);

  const FloatRows<float> shifts_;
  std::array<Query, AttentionSizes::kMostRows> rows_{};
  Range reach_{};        // Of all their windows.
  int64_t loaded_ = -1;  // The batch and head that `keys_` holds.
};

// Calls worker.work_on(item) for each block of queries. With `keeps_heads_whole`, one worker gets
// all blocks of a head of the keys, in their order.
template <class Worker, class... Extra>
void share_blocks(CpuEncoder& run, const Attention& all, AttentionSizes sizes,
                  bool keeps_heads_whole, const Extra&... extra) {
  constexpr int64_t kScoresPerThread = 4 << 10;
  if (sizes.count() == 0) return;
  const int64_t together = keeps_heads_whole ? sizes.blocks : 1;
  const int64_t scores = Shape{sizes.count(), sizes.rows, sizes.keys}.count();
  const auto parts = static_cast<int>(
      std::clamp<int64_t>(scores / kScoresPerThread, 1,
                          std::min<int64_t>(run.machine.threads, sizes.count() / together)));
  const auto succeeds = [&] {
    const Encoder::Scope scope(run);
    std::vector<Worker> workers;
    workers.reserve(parts);
    for (int part = 0; part < parts; ++part) workers.emplace_back(run, all, sizes, extra...);
    if (!std::ranges::all_of(workers, &Worker::is_sound)) return false;
    parallel_in_runs(run.machine.threads, parts, sizes.count() / together, sizes.blocks / together,
                     [&](int part, int64_t item) {
                       for (int64_t block = 0; block < together; ++block) {
                         workers[part].work_on((item * together) + block);
                       }
                     });
    return std::ranges::all_of(workers, &Worker::is_sound);
  };
  // Only oneDNN ever declines.
  while (!succeeds()) sizes.products = BlockProducts::packed;
}

}  // namespace foothill::cpu
