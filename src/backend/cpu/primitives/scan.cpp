#include <cmath>
#include <utility>

#include "backend/cpu/primitives/rows.h"
#include "core/tensor/promotion.h"

namespace foothill::cpu {
namespace {

// What a row hands on from one of its pieces to the next.
template <class T>
struct ScanCarry {
  T value;
  int64_t position;
};

// One piece of one row.
template <class T>
struct ScanPiece {
  T* to;
  int64_t* positions;  // Null but for an extreme.
  const T* from;
  int64_t count;
  int64_t first;  // Its place in the row.
};

template <class T, class Step>
void accumulate_piece(ScanCarry<T>& carry, const ScanPiece<T> piece, Step step) {
  T running = piece.to[0] = piece.first == 0 ? piece.from[0] : step(carry.value, piece.from[0]);
  for (int64_t i = 1; i < piece.count; ++i) piece.to[i] = running = step(running, piece.from[i]);
  carry.value = running;
}

template <class T>
void follow_extreme(ScanCarry<T>& carry, const ScanPiece<T> piece, bool greatest) {
  ScanCarry<T> best = piece.first == 0 ? ScanCarry<T>{piece.from[0], 0} : carry;
  for (int64_t i = 0; i < piece.count; ++i) {
    const T value = piece.from[i];
    if (std::isnan(value) || (greatest ? value >= best.value : value <= best.value)) {
      best = {value, piece.first + i};
    }
    piece.to[i] = best.value;
    piece.positions[i] = best.position;
  }
  carry = best;
}

template <class T, class ScanOne>
void scan_rows(CpuEncoder& run, const Scan& scan, const ScanOne& scan_piece) {
  std::array<ScanCarry<T>, RowBlock::kMostCutRows> carries;
  run.for_each_block(shape_of(scan.input), 1, [&](const RowBlock& block) {
    const RowJob job(run, block.of(scan.input), 1);
    const RowReader<T> reader(job, block.of(scan.input), scan.out.dtype);
    const RowWriter<T> writer(job, block.of(scan.out));
    std::optional<RowWriter<int64_t>> positions;
    if (scan.positions) positions.emplace(job, block.of(*scan.positions));
    job.for_each([&](int part, int64_t row) {
      ScanCarry<T> unused{};
      scan_piece(
          block.piece.is_whole ? unused : carries[row],
          ScanPiece<T>{writer.place(part, row), positions ? positions->place(part, row) : nullptr,
                       reader.read(part, row), job.length, block.piece.first});
      writer.deliver(part, row);
      if (positions) positions->deliver(part, row);
    });
    writer.finish();
    if (positions) positions->finish();
  });
}

template <class T>
void scan_arithmetic(CpuEncoder& run, const Scan& scan) {
  const bool adds = scan.kind == Reduction::sum;
  scan_rows<T>(run, scan, [adds](ScanCarry<T>& carry, ScanPiece<T> piece) {
    adds ? accumulate_piece(carry, piece, std::plus())
         : accumulate_piece(carry, piece, std::multiplies());
  });
}

template <class T>
void scan_extremes(CpuEncoder& run, const Scan& scan) {
  const bool greatest = scan.kind == Reduction::max;
  scan_rows<T>(run, scan, [greatest](ScanCarry<T>& carry, ScanPiece<T> piece) {
    follow_extreme(carry, piece, greatest);
  });
}

// Each addition waits for the one before it, so several rows go side by side.
template <int64_t kRows>
void add_up_side_by_side(const RowStarts& out, const RowStarts& input, int64_t first_row,
                         int64_t length) {
  std::array<float*, kRows> to;
  std::array<const float*, kRows> from;
  std::array<double, kRows> sums;
  for (int64_t row = 0; row < kRows; ++row) {
    to[row] = reinterpret_cast<float*>(out[first_row + row]);
    from[row] = reinterpret_cast<const float*>(input[first_row + row]);
    sums[row] = -0.0;
  }
  // Rows often lie a multiple of 4 KiB apart, where a load is held up by a store to the same place
  // in another row. So all loads of a step come before its stores.
  constexpr int64_t kStep = 4;
  int64_t at = 0;
  for (; at + kStep <= length; at += kStep) {
    std::array<std::array<double, kStep>, kRows> terms;
    for (int64_t row = 0; row < kRows; ++row)
      std::copy_n(from[row] + at, kStep, terms[row].begin());
    for (int64_t row = 0; row < kRows; ++row) {
      for (double& term : terms[row]) term = sums[row] += term;
      for (int64_t i = 0; i < kStep; ++i) to[row][at + i] = static_cast<float>(terms[row][i]);
    }
  }
  for (int64_t row = 0; row < kRows; ++row) {
    for (int64_t i = at; i < length; ++i)
      to[row][i] = static_cast<float>(sums[row] += from[row][i]);
  }
}

// The commonest scan needs no buffers. Returns false if it is another.
bool try_plain_cumsum(CpuEncoder& run, const Scan& scan) {
  if (scan.kind != Reduction::sum || scan.out.dtype != DType::f32 ||
      scan.input.dtype != DType::f32 || rows_have_gaps(scan.out, 1) ||
      rows_have_gaps(scan.input, 1)) {
    return false;
  }
  RowJob job(run, scan.input, 1);
  const int64_t rows = std::exchange(job.count, divide_up(job.count, 2));
  job.share(scan.input.count);
  const RowStarts out(scan.out, 1);
  const RowStarts input(scan.input, 1);
  job.for_each([&](int, int64_t pair) {
    ((2 * pair) + 1 < rows ? add_up_side_by_side<2> : add_up_side_by_side<1>)(out, input, 2 * pair,
                                                                              job.length);
  });
  return true;
}

}  // namespace

void CpuEncoder::scan(const Scan& scan) {
  if (scan.out.count == 0 || try_plain_cumsum(*this, scan)) return;
  const DType working = widest_type(scan.out.dtype);
  if (scan.positions) {
    return (working == DType::f64 ? scan_extremes<double> : scan_extremes<int64_t>)(*this, scan);
  }
  if (working == DType::f64) return scan_arithmetic<double>(*this, scan);
  // Unsigned integers wrap.
  if (working == DType::s64) return scan_arithmetic<uint64_t>(*this, scan);
  scan_arithmetic<Complex<double>>(*this, scan);
}

}  // namespace foothill::cpu
