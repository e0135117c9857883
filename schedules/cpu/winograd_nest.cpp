#include "schedules/cpu/winograd_nest.h"

#include "schedules/common/stage_loops.h"
#include "schedules/cpu/tiled_nest.h"
#include "schedules/cpu/winograd_blocks.h"

namespace tilewright {
namespace {

using Names = StageLoops::Names;

/// The d of (x // d) % m, or 1.
int64_t divisor_in(const Index& index) {
  const auto* call = index.terms().size() == 1
                         ? std::get_if<atoms::Binary>(&index.terms().front().atom->kind)
                         : nullptr;
  if (call == nullptr || !call->b.is_constant()) return 1;
  return call->function == atoms::Function::Quotient ? call->b.value() : divisor_in(call->a);
}

class Builder {
 public:
  Builder(Schedule& schedule, const WinogradStages& chain, const Target& target, Choices& choices)
      : schedule_(schedule),
        chain_(chain),
        target_(target),
        choices_(choices),
        lanes_(target.core.vector_bytes /
               std::max(byte_size(stage(chain.product).tensor.type()), 4)) {}

  std::set<std::string> run() {
    const Buffer outputs = stage(chain_.after.back()).tensor;
    const auto readers = schedule_.readers_of(outputs);
    if (readers.size() != 1 || !contains(schedule_.outputs(), readers[0]->stage.tensor)) return {};
    const ScheduledStage result = *readers[0];
    const std::vector<Load> reads = result.stage.reads();
    if (result.stage.as<Map>() == nullptr || std::ranges::count(reads, outputs, &Load::buffer) != 1)
      return {};
    const Load& read = *std::ranges::find(reads, outputs, &Load::buffer);
    if (!read.indices.back().as_var() || result.stage.tensor.rank() < 2) return {};

    build_result(result, read);
    const Names anchors = build_product();
    build_inputs();
    std::set<std::string> done{result.name, chain_.product};
    done.insert(anchors.begin(), anchors.end());
    done.insert(chain_.before.begin(), chain_.before.end());
    done.insert(chain_.after.begin(), chain_.after.end());
    return done;
  }

 private:
  [[nodiscard]] const Stage& stage(const std::string& name) const {
    return schedule_.find(name)->stage;
  }

  template <typename Option>
  Option choose(const std::string& knob, const std::vector<Option>& ranked) {
    return choices_.pick(chain_.product + "." + knob, ranked);
  }

  void mark_tile(const StageLoops& loops, const Names& unrolled, const std::string& lanes) {
    for (const std::string& loop : unrolled) schedule_.apply(steps::Unroll{loops[loop]});
    schedule_.apply(steps::Vectorize{loops[lanes]});
  }

  /// Computes these transforms for one vector of one tile, last first.
  void keep_in_registers(std::span<const std::string> names, const LoopName& site) {
    for (size_t i = names.size(); i-- > 0;) {
      const Names axes = schedule_.find(names[i])->axis_names;
      schedule_.apply(steps::ComputeAt{names[i], site});
      StageLoops loops(schedule_, names[i]);
      Names unrolled(axes.begin(), axes.end() - 2);
      // Each line of the tile is finished before the next is loaded.
      std::swap(unrolled[*stage(names[i]).unrolled_axis], unrolled.back());
      Names order = unrolled;
      order.push_back(axes.back());
      loops.move_inside(order);
      mark_tile(loops, unrolled, axes.back());
    }
  }

  void build_result(const ScheduledStage& result, const Load& read) {
    StageLoops loops(schedule_, result.name);
    Names tiles;
    Names unrolled;
    std::string filter;
    int64_t tiles_per_row = 1;
    const std::vector<Var> axes = result.stage.axes();
    for (size_t i = 0; i < axes.size(); ++i) {
      std::string loop = result.axis_names[i];
      if (read.indices.back() == axes[i]) {
        filter = loop;
        continue;
      }
      tiles_per_row = estimate(axes[i].extent());
      Names interleaved;
      for (size_t side = 0; side + 2 < read.indices.size(); ++side) {
        const int64_t period = read.buffer.shape()[side].value();
        const int64_t gap = divisor_in(read.indices[side]);
        if (axes[i].extent() == 1 ||
            read.indices[side] != floor_mod(floor_div(axes[i], gap), period))
          continue;
        if (gap > 1) interleaved.push_back(loops.split_off(loop, gap, "phase"));
        unrolled.push_back(loops.split_off(loop, period, "part"));
        tiles_per_row = gap > 1 ? gap : ceil_div(tiles_per_row, period);
      }
      tiles.push_back(loop);
      append(tiles, interleaved);
    }
    const Stage& product = stage(chain_.product);
    const Shape& shape = product.tensor.shape();
    const ProductSizes sizes{element_count({shape.begin(), shape.end() - 2}).value(),
                             std::max<int64_t>(estimate(shape.end()[-2]), 1),
                             std::max<int64_t>(tiles_per_row, 1),
                             estimate(product.reduced_axes().back().extent()),
                             shape.back().value(),
                             lanes_};
    const int64_t vectors = choose("panel", rank_panels(sizes, target_));
    block_ = choose("block", rank_tile_blocks(sizes, vectors, target_));
    are_points_inside_ = choose("points", std::vector{false, true});

    loops.move_inside(tiles);
    std::string block = loops.fuse(tiles, "tile");
    const std::string tile = loops.split_off(block, block_.tiles, "in");
    const std::string lane = loops.split_off(filter, lanes_, "lane");
    const std::string vector = loops.split_off(filter, vectors, "vector");
    const std::string panel = loops.split_off(filter, block_.panels, "panel");
    Names order{filter, block, panel, vector, tile};
    append(order, unrolled);
    order.push_back(lane);
    loops.move_inside(order);
    task_ = loops[loops.fuse({filter, block}, "task")];
    panel_ = loops[panel];
    schedule_.apply(steps::Parallel{task_});
    mark_tile(loops, unrolled, lane);
    keep_in_registers(chain_.after, loops[tile]);
  }

  /// With the points inside, a transform moves one run of memory. Else the contraction does.
  void lay_out(const std::string& name) {
    if (!are_points_inside_) return;
    const int rank = stage(name).tensor.rank();
    std::vector<Layout::Part> parts = Layout::blocked(rank, rank - 1, lanes_).parts(rank);
    std::swap(parts[rank - 2], parts[rank - 1]);
    std::rotate(parts.begin(), parts.begin() + rank - 2, parts.begin() + rank);
    schedule_.apply(steps::SetLayout{name, parts});
  }

  Names build_product() {
    lay_out(chain_.product);
    lay_out(chain_.before.back());
    const Placement placement =
        placement_at(schedule_, *schedule_.find(chain_.product), panel_, target_);
    return build_tiled_nest(schedule_, chain_.product, placement, target_, choices_);
  }

  void build_inputs() {
    const std::string& name = chain_.before.back();
    const Names axes = schedule_.find(name)->axis_names;
    if (!block_.shares_inputs) schedule_.apply(steps::ComputeAt{name, task_});
    StageLoops loops(schedule_, name);
    std::string channel = axes.back();
    const std::string lane = loops.split_off(channel, lanes_, "lane");
    const std::string& tile = axes.end()[-2];
    const Names unrolled(axes.begin(), axes.end() - 2);
    Names order{channel, tile};
    append(order, unrolled);
    order.push_back(lane);
    loops.move_inside(order);
    if (block_.shares_inputs) schedule_.apply(steps::Parallel{loops[channel]});
    mark_tile(loops, unrolled, lane);
    keep_in_registers(std::span(chain_.before).first(chain_.before.size() - 1), loops[tile]);
    block_source();
  }

  /// The first transform wants whole vectors of channels.
  void block_source() {
    const Stage& first = stage(chain_.before.front());
    const std::vector<Index> at = first.reads().front().indices;
    const auto axis =
        static_cast<int>(std::ranges::find(at, Index(first.axes().back())) - at.begin());
    const int rank = static_cast<int>(at.size());
    const Stage& source = stage(chain_.source);
    if (axis + 1 >= rank || source.layout.block_of(axis) % lanes_ == 0) return;
    std::string name = chain_.source;
    if (!source.is_computed() || schedule_.readers_of(source.tensor).size() > 1) {
      name = fresh_stage_name(schedule_, name + "_blocked");
      schedule_.apply(steps::CacheRead{chain_.source, chain_.before.front(), name});
    }
    schedule_.apply(steps::SetLayout{name, Layout::blocked(rank, axis, lanes_).parts(rank)});
  }

  Schedule& schedule_;
  const WinogradStages& chain_;
  const Target& target_;
  Choices& choices_;
  int64_t lanes_;

  TileBlock block_ = {};
  bool are_points_inside_ = false;
  LoopName task_;
  LoopName panel_;
};

}  // namespace

std::set<std::string> WinogradStages::stored() const {
  std::set<std::string> names{source};
  names.insert(before.begin(), before.end());
  names.insert(after.begin(), after.end());
  return names;
}

std::optional<WinogradStages> find_winograd_stages(const Schedule& schedule) {
  WinogradStages chain;
  for (const ScheduledStage& each : schedule.stages()) {
    if (each.stage.role == Role::InputTransform) chain.before.push_back(each.name);
    if (each.stage.role == Role::TransformedProduct) chain.product = each.name;
    if (each.stage.role == Role::OutputTransform) chain.after.push_back(each.name);
  }
  // A kernel that was full may have left the transforms on one side to another.
  if (chain.before.empty() || chain.product.empty() || chain.after.empty()) return std::nullopt;
  chain.source = schedule.stage(schedule.find(chain.before.front())->stage.operands().front()).name;
  return chain;
}

std::set<std::string> build_winograd_nest(Schedule& schedule, const WinogradStages& chain,
                                          const Target& target, Choices& choices) {
  return Builder(schedule, chain, target, choices).run();
}

}  // namespace tilewright
