// The kernel for transposed inputs. A block takes one tile of the first two axes. It reads a staged
// input along the second axis, where that is dense, and turns it round in shared memory.

template <class Compute, class Index, class Working, class Out, class... In>
struct Tiles {
  using Args = Arguments<Index, Working>;
  static constexpr int kThreads = kTileThreads;
  static constexpr int kLinesAtOnce = kThreads / kTileSide;
  static constexpr int kPasses = kTileSide / kLinesAtOnce;

  // A warp is one line of the tile.
  static __forceinline__ uint32_t lane() { return threadIdx.x % kTileSide; }
  static __forceinline__ uint32_t line(int pass) {
    return (threadIdx.x / kTileSide) + (pass * kLinesAtOnce);
  }

  struct Spot {
    bool exists;
    uint64_t address;
  };

  template <class Op>
  static __forceinline__ Spot spot(const Args& arguments, const Place<Index>& tile, int pass) {
    const Index column = Op::access == Access::staged ? line(pass) : lane();
    const Index row = Op::access == Access::staged ? lane() : line(pass);
    const Index offset = tile.offsets[Op::place] + (column * arguments.axes[0].strides[Op::place]) +
                         (row * arguments.axes[1].strides[Op::place]);
    return {tile.coordinates[0] + column < arguments.plane[0] &&
                tile.coordinates[1] + row < arguments.plane[1],
            arguments.addresses[Op::place] + offset};
  }

  template <class Op>
  struct Loaded {
    using T = typename Op::Type;

    // The padding puts the elements of a column into different banks.
    static __forceinline__ auto& shared_tile() {
      __shared__ T tile[kTileSide][kTileSide + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)];
      return tile;
    }

    __forceinline__ void publish() const {
      if constexpr (Op::access == Access::staged) {
#pragma unroll
        for (int pass = 0; pass < kPasses; ++pass) shared_tile()[line(pass)][lane()] = values[pass];
      }
    }

    __forceinline__ T at(int pass) const {
      if constexpr (Op::access == Access::staged) {
        return shared_tile()[lane()][line(pass)];
      } else {
        return values[pass];
      }
    }

    T values[kPasses];
  };

  template <class Op>
  static __forceinline__ Loaded<Op> load(const Args& arguments, const Place<Index>& tile) {
    Loaded<Op> loaded{};
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) {
      const Spot from = spot<Op>(arguments, tile, pass);
      if (from.exists) loaded.values[pass] = global<const typename Op::Type>(from.address);
    }
    return loaded;
  }

  // The loads of all inputs are in flight before the barrier.
  static __forceinline__ void finish(const Args& arguments, const Place<Index>& tile,
                                     const Loaded<In>&... inputs) {
    (inputs.publish(), ...);
    __syncthreads();
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) {
      const Spot to = spot<Out>(arguments, tile, pass);
      if (!to.exists) continue;
      global<typename Out::Type>(to.address) =
          Compute::template run<typename Out::Type>(arguments.scalars, inputs.at(pass)...);
    }
  }

  static __forceinline__ void run(const Args& arguments) {
    const Place<Index> tile = locate<kMaxRank, kTileSide, kTileSide>(arguments, Index{blockIdx.x});
    finish(arguments, tile, load<In>(arguments, tile)...);
  }
};
