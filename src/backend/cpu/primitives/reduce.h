// The loop of every reduction on the CPU.
#pragma once

#include "backend/cpu/primitives/rows.h"

namespace foothill::cpu {

// The most elements that `summarise` is given at once.
inline constexpr int64_t kRowPiece = 4096;

// The rows that a reduction reads.
struct ReducedRows {
  const View& input;
  int axes;
  DType through = DType::none;  // As in RowReader.
};

namespace detail {

// Short rows without gaps between them are read and converted many at a time.
template <class T, class Summarise, class Deliver>
void summarise_short_rows(CpuEncoder& run, const ReducedRows& block, int64_t length,
                          int64_t first_column, const Summarise& summarise,
                          const Deliver& deliver) {
  const View all = reshaped(block.input, {block.input.count});
  const int64_t rows = all.count / length;
  const int64_t together = kRowPiece / length;
  RowJob job(run, all, 1);
  job.count = divide_up(rows, together);
  job.length = std::min(all.count, together * length);
  job.share(all.count);
  const RowReader<T> reader(job, all, block.through);
  job.for_each([&](int part, int64_t piece) __attribute__((flatten)) {
    const int64_t first = piece * together;
    const int64_t end = std::min(first + together, rows);
    const T* values = reader.read(part, 0, first * length, (end - first) * length);
    for (int64_t row = first; row < end; ++row, values += length) {
      deliver(row, summarise(values, length, first_column));
    }
  });
}

// Threads share a long row, whose pieces are the same however many threads there are.
template <class T, class Summarise, class Merge, class Deliver>
void summarise_block(CpuEncoder& run, const ReducedRows& block, int64_t first_column,
                     const Summarise& summarise, const Merge& merge, const Deliver& deliver) {
  using Summary = std::invoke_result_t<Summarise, const T*, int64_t, int64_t>;
  RowJob job(run, block.input, block.axes);
  const int64_t rows = job.count;
  const int64_t length = job.length;
  constexpr int64_t kShortRow = 64;
  if (length < kShortRow && block.input.contiguous && block.input.count > length) {
    return summarise_short_rows<T>(run, block, length, first_column, summarise, deliver);
  }
  const int64_t pieces = std::max<int64_t>(divide_up(length, kRowPiece), 1);
  job.count = rows * pieces;
  job.length = std::min(length, kRowPiece);
  job.share(block.input.count);
  const RowReader<T> reader(job, block.input, block.through);
  if (pieces == 1) {
    return job.for_each([&](int part, int64_t row) {
      deliver(row, summarise(reader.read(part, row), length, first_column));
    });
  }
  auto* summaries = run.scratch_of<Summary>(job.count);
  job.for_each([&](int part, int64_t piece) {
    const int64_t first = piece % pieces * kRowPiece;
    const int64_t count = std::min(kRowPiece, length - first);
    summaries[piece] =
        summarise(reader.read(part, piece / pieces, first, count), count, first_column + first);
  });
  for (int64_t row = 0; row < rows; ++row, summaries += pieces) {
    for (int64_t step = 1; step < pieces; step *= 2) {
      for (int64_t at = 0; at + step < pieces; at += 2 * step) {
        summaries[at] = merge(summaries[at], summaries[at + step]);
      }
    }
    deliver(row, summaries[0]);
  }
}

}  // namespace detail

// summarise(values, count, first) sums up the piece of a row that starts at `first`,
// merge(earlier, later) joins two such summaries, and deliver(row, summary) takes a whole row's.
template <class T, class Summarise, class Merge, class Deliver>
void summarise_rows(CpuEncoder& run, const ReducedRows& all, const Summarise& summarise,
                    const Merge& merge, const Deliver& deliver) {
  using Summary = std::invoke_result_t<Summarise, const T*, int64_t, int64_t>;
  std::array<Summary, RowBlock::kMostCutRows> so_far;
  const auto do_block = [&](const RowBlock& block) {
    const View input = block.of(all.input);
    const auto carry = [&](int64_t row, Summary summary) {
      if (block.piece.first != 0) summary = merge(so_far[row], summary);
      if (block.ends_rows) return deliver(block.rows.first + row, summary);
      so_far[row] = summary;
    };
    detail::summarise_block<T>(run, {input, all.axes, all.through}, block.piece.first, summarise,
                               merge, carry);
  };
  if (rows_have_gaps(all.input, all.axes)) {
    return run.for_each_block(shape_of(all.input), all.axes, do_block);
  }
  const Encoder::Scope scope(run);
  detail::summarise_block<T>(run, all, 0, summarise, merge, deliver);
}

// The same for one output, in which each row gets conclude(summary).
template <class T, class Summarise, class Merge, class Conclude>
void reduce_rows(CpuEncoder& run, const View& output, const ReducedRows& all,
                 const Summarise& summarise, const Merge& merge, const Conclude& conclude) {
  using Summary = std::invoke_result_t<Summarise, const T*, int64_t, int64_t>;
  const RowResults<std::invoke_result_t<Conclude, Summary>> results(run, output);
  summarise_rows<T>(run, all, summarise, merge,
                    [&](int64_t row, Summary summary) { results.set(row, conclude(summary)); });
}

}  // namespace foothill::cpu
