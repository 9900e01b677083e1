// Attention works on one block of queries and keys at a time, as FlashAttention does, so that the
// cost of a score does not grow with the number of tokens.
#pragma once

#include <array>

#include "backend/cpu/encoder.h"
#include "backend/cpu/gemm/operand.h"

namespace foothill::cpu {

// How the matrices of a block are multiplied.
enum class BlockProducts : uint8_t {
  streamed,  // Straight from the tensors, for the few queries of decoding.
  packed,    // From panels of f32.
  bf16       // By oneDNN. The weights are rounded to bf16 first, as on an NPU.
};

// The queries that share a head of the keys are numbered by query head and then by position, so
// that those of a block see much the same keys.
struct AttentionSizes {
  static constexpr int64_t kMostRows = 16 * kTileRows;

  // A gradient's scores must have the bits of those whose maximum was saved, or its weights would
  // be off by the exponential of the difference. So both must choose alike, and neither may stream.
  AttentionSizes(const Machine& machine, const Attention& all, bool may_stream);

  [[nodiscard]] int64_t count() const { return heads * blocks; }

  int64_t positions;
  int64_t group;
  int64_t queries;  // For each head of the keys.
  int64_t heads;    // Of the keys, in all batches.
  int64_t panel_width;
  BlockProducts products;
  int64_t rows;     // The most queries in a block.
  int64_t columns;  // The most keys in a block. They are whole panels.
  int64_t blocks;   // Of queries, for each head.
  int64_t keys;     // They are whole blocks.
  int64_t pitch;    // Of a block of scores, with room for the kernels' overrun.
};

// Which keys the queries of a block see. They count from the block's first key.
struct Visibility {
  // The keys from the first to the last that any query of a strip of kTileRows sees.
  [[nodiscard]] Range of_strip(int64_t first_row) const { return strips[first_row / kTileRows]; }

  int64_t rows = 0;
  int64_t first_key = 0;
  Range any{};
  std::array<Range, AttentionSizes::kMostRows> of_row{};
  std::array<Range, AttentionSizes::kMostRows / kTileRows> strips{};
};

// Of one head of a tensor that is [batch, head, position, element].
OperandReader reader_of(const Machine& machine, const View& view, int line_axis, int64_t distance);

}  // namespace foothill::cpu
