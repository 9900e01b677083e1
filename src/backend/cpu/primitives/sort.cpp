#include <hwy/contrib/sort/vqsort.h>

#include "backend/cpu/primitives/rows.h"
#include "backend/cpu/primitives/sort_key.h"
#include "core/tensor/promotion.h"

namespace foothill::cpu {
namespace {

// A row is read this many elements at a time.
constexpr int64_t kSortPiece = 1024;

// An entry has the value's key in its upper half and the index in its lower. The index breaks ties,
// which makes every sort stable. Where both fit 32 bits, a vector holds twice as many entries.
struct NarrowEntries {
  using Entry = uint64_t;
  using Key = uint32_t;

  static Entry make(Key key, int64_t index) {
    return (Entry{key} << 32) | static_cast<Entry>(index);
  }
  static Key key_of(Entry entry) { return entry >> 32; }
  static int64_t index_of(Entry entry) { return static_cast<uint32_t>(entry); }
};

struct WideEntries {
  using Entry = hwy::uint128_t;
  using Key = uint64_t;

  static Entry make(Key key, int64_t index) {
    return {.lo = static_cast<uint64_t>(index), .hi = key};
  }
  static Key key_of(const Entry& entry) { return entry.hi; }
  static int64_t index_of(const Entry& entry) { return static_cast<int64_t>(entry.lo); }
};

// The rows of a tensor along its last axis, whatever the stride there.
class StridedRows {
 public:
  explicit StridedRows(const View& view)
      : starts_(view, 1), step_(view.broadcast_stride(1) * size_of(view.dtype)) {}

  [[nodiscard]] std::byte* at(int64_t row, int64_t i) const { return starts_[row] + (i * step_); }
  [[nodiscard]] int64_t step() const { return step_; }

 private:
  RowStarts starts_;
  int64_t step_;
};

// Collects the entries of one row that may have one of the `wanted` lowest ranks. When its buffer
// is full it keeps just those, and from then on most keys fail one comparison.
template <class Entries>
class RankSelector {
 public:
  using Entry = Entries::Entry;
  using Key = Entries::Key;

  static int64_t capacity_for(int64_t wanted, int64_t length) {
    constexpr int64_t kLeastRoom = 192;
    return std::min((2 * wanted) + kLeastRoom, length);
  }

  RankSelector(const hwy::Sorter& sorter, Entry* entries, int64_t wanted, int64_t length)
      : sorter_(sorter),
        entries_(entries),
        wanted_(wanted),
        capacity_(capacity_for(wanted, length)) {}

  // The keys come in the order of their indices, so one that equals the bound loses.
  void add(std::span<const Key> keys, int64_t first) {
    constexpr int64_t kGroup = 32;
    for (int64_t begin = 0; begin < std::ssize(keys); begin += kGroup) {
      const int64_t end = std::min(begin + kGroup, std::ssize(keys));
      if (is_bounded_ && end - begin == kGroup) {
        // This loop has no branch, so it is vectorised.
        Key below = 0;
        for (int64_t i = 0; i < kGroup; ++i) below |= keys[begin + i] < bound_ ? 1 : 0;
        if (below == 0) continue;
      }
      for (int64_t i = begin; i < end; ++i) {
        if (is_bounded_ && keys[i] >= bound_) continue;
        if (size_ == capacity_) prune();
        entries_[size_++] = Entries::make(keys[i], first + i);
      }
    }
  }

  // Returns the entries of the ranks from `first` on, in their order. If `count` is above 1,
  // `first` must be 0.
  std::span<const Entry> finish(int64_t first, int64_t count) {
    place_rank(first + count - 1, count > 1);
    return {entries_ + first, static_cast<size_t>(count)};
  }

 private:
  // Puts the entry of this rank in its place, and the lower ones before it.
  void place_rank(int64_t rank, bool sorts_lower) {
    // Highway sorts a few thousand entries sooner than the standard library finds one rank.
    constexpr int64_t kMostSortedWhole = 4096;
    const bool sorts_all = size_ <= kMostSortedWhole || (sorts_lower && rank > size_ / 2);
    if (!sorts_all) std::nth_element(entries_, entries_ + rank, entries_ + size_);
    if (sorts_all || sorts_lower) sorter_(entries_, sorts_all ? size_ : rank, hwy::SortAscending());
  }

  void prune() {
    place_rank(wanted_ - 1, false);
    bound_ = Entries::key_of(entries_[wanted_ - 1]);
    is_bounded_ = true;
    size_ = wanted_;
  }

  const hwy::Sorter& sorter_;
  Entry* entries_;
  int64_t wanted_;
  int64_t capacity_;
  int64_t size_ = 0;
  bool is_bounded_ = false;
  Key bound_ = 0;
};

template <class Bits, class Entries>
void copy_ranked(const StridedRows& to, const StridedRows& from, int64_t row,
                 std::span<const typename Entries::Entry> ranked) {
  std::byte* target = to.at(row, 0);
  const std::byte* const source = from.at(row, 0);
  for (const auto& entry : ranked) {
    std::memcpy(target, source + (Entries::index_of(entry) * from.step()), sizeof(Bits));
    target += to.step();
  }
}

template <class T>
void sort_rows(CpuEncoder& run, const Sort& sort) {
  using Entries = std::conditional_t<sizeof(T) == 4, NarrowEntries, WideEntries>;
  using Selector = RankSelector<Entries>;
  using Key = Entries::Key;
  const View& any_output = sort.values ? *sort.values : *sort.positions;
  const int64_t count = any_output.shape[any_output.rank - 1];
  const RowJob job(run, sort.input, 1);
  const int64_t* const firsts = sort.firsts ? elements_of<int64_t>(*sort.firsts) : nullptr;
  const int64_t most_wanted = firsts != nullptr ? job.length : sort.first + count;
  const PartBuffers<typename Entries::Entry> buffers(
      job, Selector::capacity_for(most_wanted, job.length));
  const std::vector<hwy::Sorter> sorters(job.parts);
  // This makes a signed key unsigned, and turns the order round if that is wanted.
  const Key flip = (Key{1} << ((8 * sizeof(Key)) - 1)) - (sort.descending ? 1 : 0);

  const StridedRows input(sort.input);
  const StridedRows values(sort.values.value_or(any_output));
  const StridedRows positions(sort.positions.value_or(any_output));
  const int64_t size = size_of(sort.input.dtype);
  const Copiers& copiers = run.machine.instruction_set->copy_kernels->copiers_for(size);
  const CopyKernels::Convert convert = row_converter(run, sort.input.dtype, kRowType<T>);
  const auto copy_values = size == 1   ? copy_ranked<uint8_t, Entries>
                           : size == 2 ? copy_ranked<uint16_t, Entries>
                           : size == 4 ? copy_ranked<uint32_t, Entries>
                                       : copy_ranked<uint64_t, Entries>;

  job.for_each([&](int part, int64_t row) {
    const int64_t first = firsts != nullptr ? firsts[row] : sort.first;
    Selector selector(sorters[part], buffers[part], first + count, job.length);
    for (int64_t at = 0; at < job.length; at += kSortPiece) {
      alignas(kCacheLine) std::array<std::byte, kSortPiece * sizeof(T)> gathered;
      alignas(kCacheLine) std::array<std::byte, kSortPiece * sizeof(T)> converted;
      const int64_t length = std::min(kSortPiece, job.length - at);
      const std::byte* piece = input.at(row, at);
      if (input.step() != size) {
        copiers.gather(gathered.data(), piece, input.step(), length);
        piece = gathered.data();
      }
      if (convert != nullptr) {
        convert(converted.data(), piece, length);
        piece = converted.data();
      }
      std::array<Key, kSortPiece> keys;
      for (int64_t i = 0; i < length; ++i) {
        keys[i] = static_cast<Key>(sort_key(reinterpret_cast<const T*>(piece)[i])) ^ flip;
      }
      selector.add(std::span(keys).first(length), at);
    }
    const std::span ranked = selector.finish(first, count);
    if (sort.values) copy_values(values, input, row, ranked);
    if (!sort.positions) return;
    std::byte* target = positions.at(row, 0);
    for (const auto& entry : ranked) {
      const int64_t index = Entries::index_of(entry);
      std::memcpy(target, &index, sizeof index);
      target += positions.step();
    }
  });
}

}  // namespace

void CpuEncoder::sort(const Sort& sort) {
  if ((sort.values ? *sort.values : *sort.positions).count == 0) return;
  const Scope scope(*this);
  const bool is_floating = widest_type(sort.input.dtype) == DType::f64;
  const DType dtype = sort.input.dtype;
  if (size_of(dtype) <= 4 && dtype != DType::u32 &&
      sort.input.shape[sort.input.rank - 1] <= UINT32_MAX) {
    return (is_floating ? sort_rows<float> : sort_rows<int32_t>)(*this, sort);
  }
  (is_floating ? sort_rows<double> : sort_rows<int64_t>)(*this, sort);
}

}  // namespace foothill::cpu
