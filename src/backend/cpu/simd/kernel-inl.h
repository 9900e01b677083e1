// The one loop that runs every formula.
#if defined(FOOTHILL_SIMD_KERNEL_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_KERNEL_INL_H_
#undef FOOTHILL_SIMD_KERNEL_INL_H_
#else
#define FOOTHILL_SIMD_KERNEL_INL_H_
#endif

#include <utility>

#include "backend/cpu/instruction_set.h"
#include "backend/cpu/simd/storage-inl.h"
#include "core/primitives/formula.h"
#include "core/tensor/promotion.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::HWY_NAMESPACE {

static_assert(kVectorBytes <= kLargestVector);

inline constexpr int64_t kFetchDistance = 1024;

template <class Formula, class T, class Inputs, class ScalarIndices>
struct Loop;

// A formula takes the tensors kInput and then the scalars kScalar.
template <class Formula, class T, size_t... kInput, size_t... kScalar>
struct Loop<Formula, T, std::index_sequence<kInput...>, std::index_sequence<kScalar...>> {
  using Stored = Storage<T>;
  using Working = typename Stored::Working;
  using V = Lanes<Working>;

  // An array cannot be empty.
  const std::byte* inputs[sizeof...(kInput) + 1];
  int64_t steps[sizeof...(kInput) + 1];
  V scalars[sizeof...(kScalar) + 1];

  HWY_INLINE auto part([[maybe_unused]] int which) const {
    return Formula::template apply<V>(Stored::unpack(inputs[kInput], which)...,
                                      scalars[kScalar]...);
  }

  // One output vector from the next kVectors vectors of each input.
  template <size_t kVectors>
  HWY_INLINE Bytes evaluate() {
    Bytes result;
    if constexpr (kVectors > 1) {
      const Bytes first = evaluate<kVectors / 2>();
      return narrow_truths<2 * sizeof(T) / kVectors>(first, evaluate<kVectors / 2>());
    } else if constexpr (Stored::kParts == 2) {
      result = Stored::pack(part(0), part(1));
    } else {
      result = Stored::pack(part(0));
    }
    ((inputs[kInput] += steps[kInput]), ...);
    return result;
  }

  // One loop serves inputs of both kinds: a repeated element gets a vector to stay on.
  HWY_INLINE void start_row(size_t input, const std::byte* row, bool repeated, std::byte* vector) {
    inputs[input] = repeated ? vector : row;
    steps[input] = repeated ? 0 : kVectorBytes;
    if (repeated) store(load_repeated<sizeof(T)>(row), vector);
  }

  // The longer a formula, the fewer loads the processor has in flight of its own accord.
  HWY_INLINE void prefetch_inputs(int64_t bytes) const {
    for (int64_t line = 0; line < bytes; line += kCacheLine) {
      (prefetch(std::bit_cast<uintptr_t>(inputs[kInput]) + line + kFetchDistance), ...);
    }
  }

  template <bool kGivesTruths>
  HWY_INLINE void write_next(uint8_t* out, Kernel::Mode mode) {
    constexpr int64_t kVectors = kGivesTruths ? sizeof(T) : 1;
    Bytes result = evaluate<kVectors>();
    if constexpr (kGivesTruths) result &= 1;
    if ((mode & Kernel::kFetchAhead) != 0) {
      prefetch_inputs(kVectors * kVectorBytes);
      if ((mode & Kernel::kBypassCache) == 0)
        prefetch(std::bit_cast<uintptr_t>(out) + kFetchDistance);
    }
    if (HWY_UNLIKELY((mode & Kernel::kBypassCache) != 0)) {
      hn::Stream(to_highway(result), Tag<uint8_t>(), out);
    } else {
      std::memcpy(out, &result, kVectorBytes);
    }
  }

  // A broadcast column, or a tensor of one element, is so common a second input that it stays in a
  // register. The load from `start_row`'s vector has to wait for the store at the start of each
  // row.
  HWY_INLINE void run_with_column(const Rows& given) const {
    const RowPointers first = given.first;
    const RowSteps pitches = given.pitches;
    const int64_t bytes = given.length * static_cast<int64_t>(sizeof(T));
    for (int64_t row = 0, count = given.count; row < count; ++row) {
      std::byte* const out = first[0] + (row * pitches[0]);
      const std::byte* const from = first[1] + (row * pitches[1]);
      const V column{Raw<T>(from_highway(load_repeated<sizeof(T)>(first[2] + (row * pitches[2]))))};
      for (int64_t at = 0; at < bytes; at += kVectorBytes) {
        const V result =
            Formula::template apply<V>(Stored::unpack(from + at, 0), column, scalars[kScalar]...);
        std::memcpy(out + at, &result, kVectorBytes);
      }
    }
  }

  // A second, unrolled loop takes long to compile, and pays only if the formula is short.
  template <bool kGivesTruths, bool kUnrolled>
  static void run(const Rows& rows, const Scalars& values [[maybe_unused]], Kernel::Mode mode) {
    const int64_t out_bytes = rows.length * (kGivesTruths ? 1 : static_cast<int64_t>(sizeof(T)));
    Loop loop{.scalars = {V::constant(values[kScalar].template get<Working>())...}};
    if constexpr (kUnrolled && std::is_same_v<T, float> && sizeof...(kInput) == 2) {
      if (mode == 1 << 2) return loop.run_with_column(rows);
    }
    [[maybe_unused]] HWY_ALIGN std::byte repeated[sizeof...(kInput) + 1][kVectorBytes];
    for (int64_t row = 0; row < rows.count; ++row) {
      (loop.start_row(kInput, rows.first[kInput + 1] + (row * rows.pitches[kInput + 1]),
                      (mode >> (kInput + 1) & 1) != 0, repeated[kInput]),
       ...);
      auto* out = reinterpret_cast<uint8_t*>(rows.first[0] + (row * rows.pitches[0]));
      uint8_t* const end = out + out_bytes;
      if constexpr (kUnrolled) {
        const bool cached = (mode & (Kernel::kBypassCache | Kernel::kFetchAhead)) == 0;
        uint8_t* const pairs_end = out + (cached ? out_bytes & (-2 * kVectorBytes) : 0);
        for (; out != pairs_end; out += 2 * kVectorBytes) {
          loop.template write_next<kGivesTruths>(out, 0);
          loop.template write_next<kGivesTruths>(out + kVectorBytes, 0);
        }
      }
      for (; out != end; out += kVectorBytes) loop.template write_next<kGivesTruths>(out, mode);
    }
  }
};

template <class Function>
struct Arity;
template <class Result, class... Arguments>
struct Arity<Result (*)(Arguments...)> : std::integral_constant<size_t, sizeof...(Arguments)> {};

// A 16-bit type that has no kernel goes through buffers to the kernel of its working type.
consteval bool has_kernel(FormulaSignature signature, DType type) {
  bool has = false;
  for (size_t index = 0; index < kDTypeCount; ++index) {
    if ((signature.promoted_types >> index & 1) == 0) continue;
    const DType promoted = dtype_at(index);
    const bool in_registers = kConvertsInRegisters && !signature.lengthy && promoted != DType::c32;
    has = has || type == working_type(promoted) || (type == promoted && in_registers);
  }
  return has;
}

template <class Formula, FormulaSignature kSignature, size_t kType>
constexpr Kernel make_kernel() {
  if constexpr (has_kernel(kSignature, dtype_at(kType))) {
    using T = Element<dtype_at(kType)>;
    using Apply = decltype(&Formula::template apply<Lanes<typename Storage<T>::Working>>);
    constexpr size_t kScalars = Arity<Apply>::value - kSignature.inputs;
    static_assert(kSignature.inputs < kMaxOperands && kScalars <= kMaxScalars);
    constexpr bool kUnrolled = kConvertsInRegisters && !kSignature.lengthy &&
                               !kSignature.gives_truths &&
                               (std::is_same_v<T, float> || std::is_same_v<T, F16>);
    return {
        &Loop<Formula, T, std::make_index_sequence<kSignature.inputs>,
              std::make_index_sequence<kScalars>>::template run<kSignature.gives_truths, kUnrolled>,
        kVectorBytes / (kSignature.gives_truths ? 1 : size_of(dtype_at(kType)))};
  } else {
    return {};
  }
}

template <class Formula, FormulaSignature kSignature, size_t... kType>
constexpr KernelTable make_kernels(std::index_sequence<kType...> /*types*/) {
  return {make_kernel<Formula, kSignature, kType>()...};
}

template <class Formula, FormulaSignature kSignature>
constexpr KernelTable make_kernels() {
  return make_kernels<Formula, kSignature>(std::make_index_sequence<kDTypeCount>{});
}

}  // namespace foothill::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
