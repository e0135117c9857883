// Runs the blocks of a grid one after another, and each warp of a block until it must wait.
//
// The lanes of a warp part at a branch. Those that are furthest back go first, so they meet again
// as soon as they can. Blocks and warps run last to first: code must not count on their order.

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tests/simulator/fault.h"
#include "tests/simulator/machine.h"

namespace simulator {
namespace {

using Flow = Instruction::Flow;

/// Lanes that stand at the same instruction.
struct Path {
  size_t position;
  Mask lanes;
  bool is_waiting = false;
};

unsigned coordinate(uint64_t number, const Extent& extent, size_t axis) {
  for (size_t i = 0; i < axis; ++i) number /= extent[i];
  return number % extent[axis];
}

class WarpRunner {
 public:
  WarpRunner(const Kernel& kernel, Warp warp, Mask lanes, std::array<Counts, 2>* counts)
      : kernel_(kernel), warp_(std::move(warp)), all_(lanes), counts_(counts) {
    Lanes poison;
    poison.fill(UINT64_MAX);
    warp_.registers.assign(kernel.register_count, poison);
    for (const auto& [each, value] : kernel.constants) warp_.registers[each].fill(value);
  }

  void begin_block(uint64_t number, const Extent& grid, const Extent& block) {
    for (const auto& [each, name] : kernel_.specials) {
      const size_t axis = name.back() - 'x';
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        uint64_t& value = warp_.registers[each][lane] = lane;
        if (name.starts_with("%tid")) value = coordinate(warp_.first_thread + lane, block, axis);
        if (name.starts_with("%ctaid")) value = coordinate(number, grid, axis);
        if (name.starts_with("%n")) value = (name.starts_with("%ntid") ? block : grid).at(axis);
      }
    }
    for (auto& memory : warp_.local) memory.assign(kernel_.local_bytes, kPoison);
    for (auto& copies : warp_.copies) copies.clear();
    paths_ = {{0, all_}};
  }

  /// Returns the barrier that all its lanes have come to, or nothing if all have ended.
  std::optional<size_t> run() {
    try {
      while (const std::optional<Path> path = take_next()) follow(*path);
      if (paths_.empty()) return std::nullopt;
      position_ = paths_[0].position;
      warp_.lane = std::countr_zero(paths_[0].lanes);
      if (kernel_.instructions[position_].flow != Flow::Barrier || paths_[0].lanes != all_) {
        throw Fault(kLaunchFailed, "a divergent barrier: not all the lanes that it waits for come");
      }
      paths_[0] = {position_ + 1, all_};
      return position_;
    } catch (const Fault& fault) {
      throw Fault(fault.result, std::string(fault.what()) + ", at `" +
                                    kernel_.text.statements[position_].text + "` in thread " +
                                    std::to_string(warp_.first_thread + warp_.lane));
    }
  }

 private:
  std::optional<Path> take_next() {
    const auto next = std::ranges::find(paths_, false, &Path::is_waiting);
    if (next == paths_.end()) return std::nullopt;
    const Path path = *next;
    paths_.erase(next);
    return path;
  }

  void add(Path path) {
    if (path.lanes == 0) return;
    const auto place = std::ranges::lower_bound(paths_, path.position, {}, &Path::position);
    if (place != paths_.end() && place->position == path.position) {
      *place = {path.position, place->lanes | path.lanes};
    } else {
      paths_.insert(place, path);
    }
  }

  [[nodiscard]] Mask passing(const Instruction& instruction, Mask lanes) const {
    if (!instruction.guard) return lanes;
    Mask holds = 0;
    for (unsigned lane = 0; lane < kLanes; ++lane)
      holds |= (warp_.registers[*instruction.guard][lane] != 0 ? 1U : 0U) << lane;
    return lanes & (instruction.is_guard_negated ? ~holds : holds);
  }

  [[nodiscard]] bool has_company(const Instruction& instruction) const {
    if (instruction.flow != Flow::WithWarp) return instruction.flow == Flow::Next;
    if (!instruction.members) return warp_.active == ~Mask{0};
    const auto members =
        static_cast<Mask>(warp_.registers[*instruction.members][std::countr_zero(warp_.active)]);
    return (members & all_ & ~warp_.active) == 0;
  }

  /// As far as the next path, or the next place where its lanes part or wait.
  void follow(Path path) {
    const auto ahead = std::ranges::upper_bound(paths_, path.position, {}, &Path::position);
    const size_t end = ahead != paths_.end() ? ahead->position : SIZE_MAX;
    for (position_ = path.position; position_ != end; ++position_) {
      const Instruction& instruction = kernel_.instructions[position_];
      const Mask active = warp_.active = passing(instruction, path.lanes);
      if (active == 0) continue;
      if (has_company(instruction)) {
        if (counts_ != nullptr) warp_.counts = &(*counts_)[instruction.is_in_loop ? 0 : 1];
        instruction.routine(warp_);
        continue;
      }
      if (instruction.flow == Flow::Branch) add({instruction.target, active});
      if (instruction.flow >= Flow::Barrier) add({position_, active, true});
      add({position_ + 1, path.lanes & ~active});
      return;
    }
    add({end, path.lanes});
  }

  const Kernel& kernel_;
  Warp warp_;
  Mask all_;
  /// Inside loops, and outside. Null unless it counts.
  std::array<Counts, 2>* counts_;
  /// By position.
  std::vector<Path> paths_;
  size_t position_ = 0;
};

void run_block(std::vector<WarpRunner>& warps, SharedMemory& shared, RaceFinder& races) {
  races.begin_block();
  for (shared.begin_block();; shared.pass_barrier(), races.pass_barrier()) {
    const std::optional<size_t> barrier = warps.back().run();
    for (size_t i = warps.size() - 1; i-- > 0;) {
      if (warps[i].run() != barrier)
        throw Fault(kLaunchFailed,
                    "a divergent barrier: the warps do not all come to the same one");
    }
    if (!barrier) return;
  }
}

void check_extents(const Entry& entry, const Extent& grid, const Extent& block) {
  const uint64_t threads = uint64_t{block[0]} * block[1] * block[2];
  const bool fits =
      threads > 0 && threads <= (entry.most_threads != 0 ? entry.most_threads : 1024) &&
      block[2] <= 64 && (entry.required_threads == 0 || threads == entry.required_threads) &&
      std::ranges::min(grid) > 0 && grid[0] <= INT32_MAX &&
      std::max(grid[1], grid[2]) <= UINT16_MAX;
  if (!fits) throw Fault(kInvalidValue, entry.name + " cannot have that many blocks or threads");
}

}  // namespace

Launch::Launch(const Kernel& function, const Extent& blocks, const Extent& threads,
               size_t shared_bytes, void* const* arguments)
    : kernel(&function), grid(blocks), block(threads), dynamic_bytes(shared_bytes) {
  check_extents(kernel->text, grid, block);
  if (dynamic_bytes > kernel->most_dynamic_bytes)
    throw Fault(kInvalidValue, kernel->text.name + " has not been allowed that much shared memory");
  for (const auto& [start, bytes] : kernel->parameters) {
    parameters.resize(start + bytes, kPoison);
    std::memcpy(&parameters[start], *arguments++, bytes);
  }
}

void Launch::run(GlobalMemory& memory) {
  std::vector<SharedMemory::Range> variables = kernel->shared;
  if (kernel->dynamic_start) variables.push_back({*kernel->dynamic_start, dynamic_bytes});
  SharedMemory shared(variables, kernel->shared_grain);
  RaceFinder races(kernel->global_grain);
  std::array<Counts, 2> counts;
  std::vector<WarpRunner> warps;
  const unsigned threads = block[0] * block[1] * block[2];
  for (unsigned first = 0; first < threads; first += kLanes) {
    warps.emplace_back(*kernel, Warp{&memory, &races, &shared, &parameters, first},
                       ~Mask{0} >> (kLanes - std::min(threads - first, kLanes)),
                       is_counting() ? &counts : nullptr);
  }
  const uint64_t blocks = uint64_t{grid[0]} * grid[1] * grid[2];
  const char* limit = std::getenv("SIMULATED_BLOCKS");
  const uint64_t sampled =
      limit != nullptr ? std::min<uint64_t>(std::strtoull(limit, nullptr, 10), blocks) : blocks;
  for (uint64_t i = sampled; i-- > 0;) {
    const uint64_t number = sampled < blocks ? i * blocks / sampled : i;
    try {
      for (WarpRunner& warp : warps) warp.begin_block(number, grid, block);
      run_block(warps, shared, races);
    } catch (const Fault& fault) {
      throw Fault(fault.result, std::string(fault.what()) + " of block " + std::to_string(number) +
                                    " of " + kernel->text.name);
    }
  }
  report_launch(kernel->text.name, blocks, counts[0], counts[1]);
}

}  // namespace simulator
