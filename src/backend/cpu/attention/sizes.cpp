#include "backend/cpu/attention/sizes.h"

#include "backend/cpu/libraries/onednn.h"
#include "backend/cpu/simd/attention.h"

namespace foothill::cpu {
namespace {

// With more queries for a head of the keys, that head is worth packing.
constexpr int64_t kMostStreamedQueries = 2 * kTileRows;
// A block's scores, keys and values share the second-level cache.
constexpr int64_t kBlockColumns = 256;
constexpr int64_t kStreamedColumns = 2048;

BlockProducts choose_products(const Machine& machine, const Attention& all, int64_t queries,
                              bool may_stream) {
  if (may_stream && queries <= kMostStreamedQueries &&
      reader_of(machine, all.key, 2, 0).can_stream() &&
      reader_of(machine, all.value, 3, 0).can_stream()) {
    return BlockProducts::streamed;
  }
  // The bf16 instructions take pairs of elements.
  const auto is_bf16 = [](const View& view) {
    return view.dtype == DType::bf16 && view.count != 0 && view.shape[3] % 2 == 0;
  };
  // The number of keys must not count, since a gradient may get only some of them.
  const int64_t work = Shape{queries, kBlockColumns, all.query.shape[3]}.count();
  return is_bf16(all.query) && is_bf16(all.key) && is_bf16(all.value) && is_bf16(all.out) &&
                 onednn::keeps_bf16(machine) && onednn::is_wanted(machine, work)
             ? BlockProducts::bf16
             : BlockProducts::packed;
}

}  // namespace

AttentionSizes::AttentionSizes(const Machine& machine, const Attention& all, bool may_stream)
    : positions(all.query.shape[2]),
      group(all.query.shape[1] / all.key.shape[1]),
      queries(group * positions),
      heads(all.key.shape[0] * all.key.shape[1]),
      panel_width(kernels_for<GemmKernels>(machine).panel_width),
      products(choose_products(machine, all, queries, may_stream)) {
  constexpr int64_t kEnoughBlocks = 8;  // For the threads to share.
  const bool has_few =
      heads * queries < kEnoughBlocks * kMostRows && products != BlockProducts::bf16;
  blocks = std::max<int64_t>(divide_up(queries, has_few ? kMostRows / 4 : kMostRows), 1);
  rows = round_up(std::max<int64_t>(divide_up(queries, blocks), 1), kTileRows);
  blocks = divide_up(queries, rows);
  const int64_t all_keys = round_up(std::max<int64_t>(all.key.shape[2], 1), kWidestPanel);
  columns =
      std::min(all_keys, products == BlockProducts::streamed ? kStreamedColumns : kBlockColumns);
  keys = round_up(all_keys, columns);
  pitch = columns + AttentionKernels::kOverrun;
}

OperandReader reader_of(const Machine& machine, const View& view, int line_axis, int64_t distance) {
  const int depth_axis = 5 - line_axis;
  return {
      machine, {Lines::of(view, line_axis, depth_axis).moved_by(distance)}, view.shape[depth_axis]};
}

}  // namespace foothill::cpu
