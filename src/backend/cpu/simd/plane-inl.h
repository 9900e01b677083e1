// Strided two-dimensional copies. None writes a byte outside its destination elements.
#if defined(FOOTHILL_SIMD_PLANE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_PLANE_INL_H_
#undef FOOTHILL_SIMD_PLANE_INL_H_
#else
#define FOOTHILL_SIMD_PLANE_INL_H_
#endif

#include <cstring>

#include "backend/cpu/instruction_set.h"
#include "backend/cpu/simd/strided-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

// Highway's shuffles work within blocks of this size.
inline constexpr int64_t kBlockBytes = 16;

HWY_INLINE std::byte* element(const Plane::Side& side, int64_t column, int64_t row) {
  return side.data + (column * side.step) + (row * side.pitch);
}

HWY_INLINE Plane part_of(Plane plane, int64_t column, int64_t row, int64_t columns, int64_t rows) {
  plane.to.data = element(plane.to, column, row);
  plane.from.data = element(plane.from, column, row);
  plane.columns = columns;
  plane.rows = rows;
  return plane;
}

template <int64_t kSize>
HWY_NOINLINE void copy_elements(Plane plane) {
  constexpr int64_t kShortLoop = 8;
  if (plane.columns < kShortLoop && plane.rows > plane.columns) {
    std::swap(plane.columns, plane.rows);
    std::swap(plane.to.step, plane.to.pitch);
    std::swap(plane.from.step, plane.from.pitch);
  }
  for (int64_t row = 0; row < plane.rows; ++row) {
    std::byte* to = element(plane.to, 0, row);
    const std::byte* from = element(plane.from, 0, row);
    if (plane.to.step == kSize) {
      gather<kSize>(to, from, plane.from.step, plane.columns);
    } else {
      copy_each<kSize>(to, plane.to.step, from, plane.from.step, plane.columns);
    }
  }
}

// Contiguous rows of kMove to 2 * kMove bytes take two moves, which may overlap in the middle.
template <int64_t kMove>
HWY_INLINE void copy_rows(const Plane plane, int64_t bytes) {
  int64_t row = 0;
  if constexpr (kMove > kCacheLine) {
    for (; row < plane.rows; ++row) {
      std::memcpy(element(plane.to, 0, row), element(plane.from, 0, row), bytes);
    }
  } else if (bytes > 2 * kMove) {
    copy_rows<2 * kMove>(plane, bytes);
  } else {
    if (plane.to.pitch == bytes && plane.from.pitch >= bytes) {
      // Into a dense block one long move will do, since the next row overwrites the excess.
#pragma GCC unroll 4
      for (; row < plane.rows - 1; ++row) {
        std::memcpy(element(plane.to, 0, row), element(plane.from, 0, row), 2 * kMove);
      }
    }
    for (; row < plane.rows; ++row) {
      std::byte* to = element(plane.to, 0, row);
      const std::byte* from = element(plane.from, 0, row);
      std::memcpy(to, from, kMove);
      std::memcpy(to + bytes - kMove, from + bytes - kMove, kMove);
    }
  }
}

// A vector whose blocks come from places `distance` bytes apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D tag, const std::byte* from, int64_t distance) {
  constexpr int64_t kBlocks = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) / kBlockBytes;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<D>*>(from));
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, load_blocks(half, from + (kBlocks / 2 * distance), distance),
                       load_blocks(half, from, distance));
  }
}

// Fills one vector in each of a block's worth of rows. Every block holds a square, which
// log2(side) perfect shuffles transpose.
template <class T>
HWY_INLINE void transpose_squares(std::byte* to, int64_t to_pitch, const std::byte* from,
                                  int64_t from_step) {
  constexpr int kSide = kBlockBytes / sizeof(T);
  Vector<T> lines[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    lines[i] = load_blocks(Tag<T>(), from + (i * from_step), kSide * from_step);
  }
#pragma GCC unroll 4
  for (int width = 1; width < kSide; width *= 2) {
    Vector<T> shuffled[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveLower(Tag<T>(), lines[i], lines[i + (kSide / 2)]);
      shuffled[(2 * i) + 1] = hn::InterleaveUpper(Tag<T>(), lines[i], lines[i + (kSide / 2)]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) lines[i] = shuffled[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) store(lines[i], to + (i * to_pitch));
}

// Into contiguous rows, from contiguous columns.
template <class T>
HWY_INLINE void transpose(const Plane plane) {
  constexpr int64_t kColumns = kVectorBytes / sizeof(T);
  constexpr int64_t kRows = kBlockBytes / sizeof(T);
  const int64_t columns = plane.columns / kColumns * kColumns;
  const int64_t rows = plane.rows / kRows * kRows;
  for (int64_t column = 0; column < columns; column += kColumns) {
    for (int64_t row = 0; row < rows; row += kRows) {
      transpose_squares<T>(element(plane.to, column, row), plane.to.pitch,
                           element(plane.from, column, row), plane.from.step);
    }
  }
  if (columns != plane.columns)
    copy_elements<sizeof(T)>(part_of(plane, columns, 0, plane.columns - columns, plane.rows));
  if (columns != 0) copy_elements<sizeof(T)>(part_of(plane, 0, rows, columns, plane.rows - rows));
}

template <int64_t kSize>
void copy_plane(const Plane& plane) {
  if (plane.to.step == kSize && plane.from.step == kSize) {
    return copy_rows<kSize>(plane, plane.columns * kSize);
  }
  if constexpr (kSize <= 8) {
    if (plane.to.step == kSize && plane.from.pitch == kSize && plane.from.step != 0) {
      return transpose<hwy::UnsignedFromSize<kSize>>(plane);
    }
  }
  copy_elements<kSize>(plane);
}

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
