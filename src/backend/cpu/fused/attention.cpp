#include "backend/cpu/attention/scores.h"

namespace foothill::cpu {
namespace {

class AttentionWorker : BlockScores {
 public:
  AttentionWorker(CpuEncoder& run, const Attention& all, const AttentionSizes& sizes)
      : BlockScores(run, all, sizes),
        values_(run, sizes, all.value, HeadFactor::Role::weigh),
        results_(rows_for_block(run, sizes, all.out.shape[3])) {}

  void work_on(int64_t item) {
    if (move_to(item)) values_.load(batch_, key_head_, key_count());
    std::fill_n(results_.first, seen_.rows * results_.pitch, 0);
    std::array<RunningSoftmax, AttentionSizes::kMostRows> softmaxes{};
    for_each_key_block([&] {
      for (int64_t row = 0; row < seen_.rows; ++row) {
        const bool has_results = softmaxes[row].sum != 0;
        const float shrinkage = exponentiate(row, softmaxes[row]);
        if (has_results && shrinkage != 1) scale_result(row, shrinkage);
        drop(row, scores_[row]);
        clear_unseen(row, scores_[row]);
      }
      values_.multiply(results_, scores_, seen_);
    });
    for (int64_t row = 0; row < seen_.rows; ++row) deliver(row, softmaxes[row]);
  }

  [[nodiscard]] bool is_sound() const { return keys_.is_sound() && values_.is_sound(); }

 private:
  void scale_result(int64_t row, float factor) const {
    for (float& element : std::span(results_[row], all_.out.shape[3])) element *= factor;
  }

  void deliver(int64_t row, RunningSoftmax total) const {
    if (total.sum == 0) {
      std::fill_n(results_[row], results_.pitch, 0);
    } else {
      scale_result(row, 1 / total.sum);
    }
    store_row(all_.out, row, results_[row]);
    if (all_.log_sums) statistic_in(*all_.log_sums, row) = total.largest + std::log(total.sum);
    if (all_.largest) statistic_in(*all_.largest, row) = total.largest;
    if (all_.sums) statistic_in(*all_.sums, row) = total.sum;
  }

  HeadFactor values_;
  const FloatRows<float> results_;
};

}  // namespace

bool CpuEncoder::fused(const Attention& attention) {
  share_blocks<AttentionWorker>(*this, attention, {machine, attention, !attention.largest}, false);
  return true;
}

}  // namespace foothill::cpu
