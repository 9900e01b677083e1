// The kernel for operands that are walked in the output's order. Neighbouring threads take
// neighbouring groups of kWidth elements, so a warp touches one stretch of each operand.

template <class Compute, class Index, class Working, int kMostAxes, int kWidth, class Out,
          class... In>
struct Rows {
  using Args = Arguments<Index, Working>;
  static constexpr int kThreads = kRowThreads;
  static constexpr int kGroups = groups_per_thread(kWidth);

  struct Share {
    bool exists[kGroups];
    Place<Index> places[kGroups];
  };

  template <class Op>
  using Group = Pack<typename Op::Type, Op::access == Access::repeated ? 1 : kWidth>;

  template <class Op>
  struct Loaded {
    Group<Op> groups[kGroups];

    __forceinline__ typename Op::Type at(int group, int element) const {
      return groups[group].elements[Op::access == Access::repeated ? 0 : element];
    }
  };

  template <class Op>
  static __forceinline__ Loaded<Op> load(const Args& arguments, const Share& share) {
    Loaded<Op> loaded;
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      if (!share.exists[group]) continue;
      const uint64_t address =
          arguments.addresses[Op::place] + share.places[group].offsets[Op::place];
      if constexpr (Op::access == Access::packed) {
        loaded.groups[group] = load_pack<Group<Op>>(address);
      } else {
#pragma unroll
        for (Index i = 0; i < (Op::access == Access::repeated ? 1 : kWidth); ++i) {
          loaded.groups[group].elements[i] =
              global<const typename Op::Type>(address + (i * arguments.axes[0].strides[Op::place]));
        }
      }
    }
    return loaded;
  }

  static __forceinline__ void finish(const Args& arguments, const Share& share,
                                     const Loaded<In>&... inputs) {
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      if (!share.exists[group]) continue;
      Group<Out> result;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        result.elements[i] =
            Compute::template run<typename Out::Type>(arguments.scalars, inputs.at(group, i)...);
      }
      const uint64_t address = arguments.addresses[0] + share.places[group].offsets[0];
      if constexpr (Out::access == Access::packed) {
        store_pack(address, result);
      } else {
        static_assert(kWidth == 1);
        global<typename Out::Type>(address) = result.elements[0];
      }
    }
  }

  // The addresses are those of the first whole group, so the head lies before them.
  static __forceinline__ void run_edge(const Args& arguments) {
    uint64_t element = uint64_t{threadIdx.x} - arguments.head;
    if (threadIdx.x >= arguments.head) element += uint64_t{arguments.pieces} * kWidth;
    const auto address = [&](int place) {
      return arguments.addresses[place] + (element * arguments.axes[0].strides[place]);
    };
    global<typename Out::Type>(address(0)) = Compute::template run<typename Out::Type>(
        arguments.scalars, global<const typename In::Type>(address(In::place))...);
  }

  static __forceinline__ void run(const Args& arguments) {
    Share share;
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      const Index piece = (((Index{blockIdx.x} * kGroups) + group) * kThreads) + threadIdx.x;
      share.exists[group] = piece < arguments.pieces;
      share.places[group] = locate<kMostAxes, kWidth, 1>(arguments, piece);
    }
    finish(arguments, share, load<In>(arguments, share)...);
    if constexpr (kMostAxes == 1 && kWidth > 1) {
      if (blockIdx.x == 0 && threadIdx.x < arguments.head + arguments.tail) run_edge(arguments);
    }
  }
};
