#include "backend/cpu/map/fusion.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "backend/cpu/map/tile_walk.h"
#include "backend/cpu/map/traffic.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/primitives/map.h"
#include "backend/cpu/scratch.h"

namespace foothill::cpu {
namespace {

// Of the widest tensor. From the cache, a tile is large enough to hide the cost of starting a
// kernel. From main memory, reading, computing and writing must overlap: each member fetches a
// share of the next tile, and a share of more than some tens of lines stalls it.
int64_t fused_tile_bytes(bool streamed, size_t members) {
  if (!streamed) return 16 << 10;
  return members < 4 ? 2 << 10 : 4 << 10;
}

class FusedJob {
 public:
  // Throws for want of memory.
  FusedJob(const Group& group, const Machine& machine) : group_(group) {
    int64_t widest = 0;
    int64_t bytes = 0;
    for (const Group::Tensor& tensor : group.tensors()) {
      widest = std::max(widest, tensor.element_size);
      bytes += group.members()[tensor.member]->distinct_bytes(tensor.operand);
    }
    // The last level is shared, so misses begin well before the tensors would fill it.
    const bool streamed = bytes > machine.cache_bytes / 2;
    const int64_t tile_bytes = fused_tile_bytes(streamed, group.members().size());

    members_.reserve(group.members().size());
    for (const PointwiseTask* task : group.members()) {
      const Tiling tiling(*task, group.axes().split(task->layout), tile_bytes, widest);
      members_.push_back(
          {tiling,
           {*task, *machine.instruction_set, tiling.row_steps(), Residence::own_cache},
           claim_scratch(tiling.scratch_bytes)});
      parts_ = std::max(parts_, threads_for(*task, machine));
    }
    stand_ins_.fill(kNoStandIn);
    if (streamed) plan_traffic();

    parts_ = static_cast<int>(std::min<int64_t>(parts_, tile_count()));
    scratch_ = machine.scratch->take(parts_ * scratch_bytes_);
  }

  [[nodiscard]] int parts() const { return parts_; }
  [[nodiscard]] int64_t tile_count() const { return tiles().tile_count; }

  void operator()(int part, int64_t begin, int64_t end) const {
    std::byte* const scratch = scratch_ + (part * scratch_bytes_);
    const auto member_count = static_cast<int>(members_.size());
    std::array<std::optional<TileWalk>, Group::kMaxTasks> walks;
    for (int i = 0; i < member_count; ++i) {
      const Member& member = members_[i];
      walks[i].emplace(member.tiling, member.runner, scratch + member.scratch_offset,
                       stand_ins_of(i, scratch));
    }
    Prefetcher prefetcher = prefetcher_;
    Dims next = tiles().corner_of(begin);
    for (int64_t number = begin; number < end; ++number) {
      const Dims corner = next;
      tiles().advance(next);
      prefetcher.aim_at(next);
      for (int i = 0; i < member_count; ++i) {
        prefetcher.fetch_share();
        walks[i]->run_tile(corner);
        if (!members_[i].writes_back) continue;
        prefetcher.fetch_share();
        write_back(i, corner, scratch);
      }
    }
    if (has_stand_ins_) members_[0].runner.copy_kernels().flush_bypassed_stores();
  }

 private:
  static constexpr int64_t kNoStandIn = -1;

  struct Member {
    Tiling tiling;
    RowRunner runner;
    int64_t scratch_offset;
    bool writes_back = false;  // Its output has a stand-in, which no later member writes.
  };

  // Every member has the same.
  [[nodiscard]] const Tiling& tiles() const { return members_[0].tiling; }

  [[nodiscard]] int64_t elements_at(const Dims& corner) const {
    int64_t count = 1;
    for (int axis = 0; axis < tiles().layout.rank; ++axis) count *= tiles().extent(axis, corner);
    return count;
  }

  int64_t claim_scratch(int64_t bytes) {
    return std::exchange(scratch_bytes_, scratch_bytes_ + round_up(bytes, kCacheLine));
  }

  // A result must stay in cache for later members, yet storing it in the ordinary way would first
  // read its old lines, which costs all that fusing saves. So it is made in a stand-in and then
  // copied past the cache. A tile is a range of element numbers, hence one run of a dense tensor.
  void plan_traffic() {
    const std::span tensors = group_.tensors();
    auto shares = std::ssize(members_);
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (tensors[i].read_first || !tensors[i].is_dense()) continue;
      stand_ins_[i] = claim_scratch(elements_at({}) * tensors[i].element_size);
      members_[tensors[i].last_writer].writes_back = has_stand_ins_ = true;
      ++shares;
    }
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (stand_ins_[i] != kNoStandIn || tensors[i].is_broadcast()) continue;
      prefetcher_.add(members_[tensors[i].member].tiling, tensors[i].operand, shares);
    }
  }

  [[nodiscard]] RowPointers stand_ins_of(int member, std::byte* scratch) const {
    RowPointers places{};
    for (int operand = 0; operand < members_[member].tiling.layout.operand_count; ++operand) {
      const int64_t offset = stand_ins_[group_.tensor_of(member, operand)];
      if (offset != kNoStandIn) places[operand] = scratch + offset;
    }
    return places;
  }

  void write_back(int member, const Dims& corner, const std::byte* scratch) const {
    const Tiling& tiling = members_[member].tiling;
    copy_past_cache(tiling.origin(0, corner), scratch + stand_ins_[group_.tensor_of(member, 0)],
                    elements_at(corner) * tiling.operands[0].element_size);
  }

  const Group& group_;
  std::vector<Member> members_;
  std::array<int64_t, Group::kMaxTensors> stand_ins_{};  // Offsets into the scratch.
  Prefetcher prefetcher_;
  std::byte* scratch_ = nullptr;
  int64_t scratch_bytes_ = 0;  // For each part.
  int parts_ = 1;
  bool has_stand_ins_ = false;
};

}  // namespace

bool try_run_fused(const Group& group, const Machine& machine) try {
  const ScratchScope scope(*machine.scratch);
  const FusedJob job(group, machine);
  parallel_for(machine.threads, job.parts(), job.tile_count(), job);
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace foothill::cpu
