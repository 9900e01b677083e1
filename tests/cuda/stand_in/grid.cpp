#include "grid.h"

#include <fmt/core.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>

#include "fiber.h"

namespace stand_in {
namespace {

constexpr unsigned kWarpSize = 32;
constexpr unsigned kSectorBytes = 32;

// Visits 0 to count - 1 in neither ascending nor descending order, to expose a dependence on order.
template <class Visit>
void visit_scrambled(uint64_t count, Visit visit) {
  uint64_t stride = count * 5 / 8;
  while (std::gcd(stride, count) != 1) ++stride;
  for (uint64_t i = 0; i < count; ++i) visit((count - 1 + i * stride) % count);
}

class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

// Gathers the loads, or the stores, of a block into the requests of its warps.
class SectorCounter {
 public:
  void note(unsigned thread, Address address, unsigned size) {
    if (thread >= accesses_.size()) accesses_.resize(thread + 1);
    const Address request = accesses_[thread]++ * kMaxBlockSize + thread / kWarpSize;
    const Address last = (address + size - 1) / kSectorBytes;
    for (Address sector = address / kSectorBytes; sector <= last; ++sector) {
      touched_.emplace_back(request, sector);
    }
    bytes_ += size;
  }

  void end_block(StandInAccesses& total) {
    std::sort(touched_.begin(), touched_.end());
    total.sectors += std::unique(touched_.begin(), touched_.end()) - touched_.begin();
    total.bytes += bytes_;
    *this = {};
  }

 private:
  std::vector<Address> accesses_;  // How many each thread has made.
  std::vector<std::pair<Address, Address>> touched_;
  int64_t bytes_ = 0;
};

class Grid : Block {
 public:
  Grid(const Launch& launch, const AddressSpace& memory, StandInTraffic* traffic)
      : Block{.arguments = launch.arguments.data(),
              .grid_size = launch.grid_size,
              .size = launch.block_size,
              .switch_stack = stand_in_switch_stack,
              .translate = access,
              .fma_float = fmaf,
              .fma_double = fma},
        launch_(launch),
        memory_(memory),
        traffic_(traffic),
        fibers_(size) {
    thread_order_.reserve(size);
    visit_scrambled(size, [&](unsigned next) { thread_order_.push_back(next); });
  }

  // A fiber runs one thread after another. Only a thread that waits at a barrier needs its own.
  void run_block(unsigned block_index) {
    const KernelInfo& kernel = *launch_.kernel;
    *kernel.block = this;
    index = block_index;
    next_thread = thread_order_.data();
    last_thread = next_thread + size;
    std::memset(kernel.shared_begin, 0xCD, kernel.shared_end - kernel.shared_begin);

    fibers_[0] = start_fiber(0, kernel.run_threads);
    int line = resume(0);
    if (line != 0) {
      for (unsigned i = 1; i < size; ++i) fibers_[i] = start_fiber(i, kernel.run_threads);
    }
    // The threads have to go from barrier to barrier together, and to end together.
    for (bool waiting = line != 0; waiting;) {
      for (unsigned i = 1; i < size; ++i) {
        if (resume(i) != line) {
          throw Refusal{CUDA_ERROR_LAUNCH_FAILED,
                        fmt::format("not all threads of block {} reach the barrier in line {}",
                                    index, std::max(line, barrier_line))};
        }
      }
      waiting = line != 0;
      if (waiting) line = resume(0);
    }
    if (traffic_ != nullptr) {
      loads_.end_block(traffic_->loads);
      stores_.end_block(traffic_->stores);
    }
  }

 private:
  int resume(unsigned fiber) {
    fiber_stack = &fibers_[fiber];
    switch_stack(&driver_stack, *fiber_stack);
    if (fault_) throw Refusal(*fault_);
    return barrier_line;
  }

  const Allocation* reach(Address address, unsigned bytes) {
    for (const AllocationPtr& allocation : reached_) {
      if (allocation->holds(address, bytes)) return allocation.get();
    }
    AllocationPtr found = memory_.find(address);
    if (!found || !found->holds(address, bytes) || !found->is_reachable_from(*launch_.context)) {
      return nullptr;
    }
    return reached_.emplace_back(std::move(found)).get();
  }

  // Runs on a fiber, and so must not throw.
  static void* access(Block* block, Address address, unsigned bytes, unsigned alignment,
                      bool load) {
    Grid& grid = *static_cast<Grid*>(block);
    const bool aligned = (address & (alignment - 1)) == 0;
    const Allocation* allocation = aligned ? grid.reach(address, bytes) : nullptr;
    if (allocation == nullptr) {
      grid.fault_ = {aligned ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_MISALIGNED_ADDRESS,
                     fmt::format("thread {} of block {} {} {} bytes at {:#x}", grid.thread,
                                 grid.index, load ? "loads" : "stores", bytes, address)};
      return nullptr;
    }
    if (grid.traffic_ != nullptr) {
      (load ? grid.loads_ : grid.stores_).note(grid.thread, address, bytes);
    }
    return allocation->at(address);
  }

  const Launch& launch_;
  const AddressSpace& memory_;
  StandInTraffic* const traffic_;
  std::vector<void*> fibers_;
  std::vector<unsigned> thread_order_;
  std::vector<AllocationPtr> reached_;
  std::optional<Refusal> fault_;
  SectorCounter loads_;
  SectorCounter stores_;
};

}  // namespace

void run_grid(const Launch& launch, const AddressSpace& memory, StandInTraffic* traffic) {
  const DefaultFloatingPoint mode;
  Grid grid(launch, memory, traffic);
  visit_scrambled(launch.grid_size, [&](unsigned block) { grid.run_block(block); });
}

}  // namespace stand_in
