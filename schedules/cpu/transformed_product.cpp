#include "schedules/cpu/transformed_product.h"

#include "schedules/cpu/stage_loops.h"
#include "schedules/cpu/tile_blocks.h"
#include "schedules/cpu/tiled_nest.h"
#include "te/butterfly.h"

namespace tilewright {
namespace {

using Names = StageLoops::Names;

constexpr int64_t kMostPoints = 64;

/// The product of a stage's short axes, or 0 if it has not got the form.
int64_t points_of(const Stage& stage) {
  const Shape& shape = stage.tensor.shape();
  if (shape.size() < 3 || !shape.back().is_constant()) return 0;
  const Index points = element_count({shape.begin(), shape.end() - 2});
  return points.is_constant() && points.value() <= kMostPoints ? points.value() : 0;
}

/// Whether `reader` is the only one, and keeps to its own tile.
bool feeds_only(const Schedule& schedule, const Stage& stage, const Stage& reader) {
  if (points_of(stage) == 0 || points_of(reader) == 0 ||
      contains(schedule.outputs(), stage.tensor) ||
      readers_of(schedule, stage.tensor).size() != 1) {
    return false;
  }
  const Var last = is_butterfly(reader) ? reader.axes().back() : reader.reduced_axes().back();
  const Var tile = reader.axes().end()[-2];
  return std::ranges::all_of(reader.reads(), [&](const Load& read) {
    return read.buffer != stage.tensor ||
           (read.indices.end()[-2] == tile && read.indices.back() == last);
  });
}

std::optional<TransformedProduct> chain_around(const Schedule& schedule,
                                               const ScheduledStage& product) {
  TransformedProduct chain{.product = product.name};
  for (const ScheduledStage* last = &product;;) {
    const auto readers = readers_of(schedule, last->stage.tensor);
    if (readers.empty() || !is_butterfly(readers[0]->stage) ||
        !feeds_only(schedule, last->stage, readers[0]->stage))
      break;
    last = readers[0];
    chain.after.push_back(last->name);
  }
  for (const ScheduledStage* first = &product; chain.source.empty();) {
    const std::vector<Buffer> operands = first->stage.operands();
    const auto butterfly = std::ranges::find_if(operands, [&](const Buffer& operand) {
      const Stage& stage = schedule.stage(operand).stage;
      return is_butterfly(stage) && stage.operands().size() == 1 &&
             feeds_only(schedule, stage, first->stage);
    });
    first = &schedule.stage(butterfly != operands.end() ? *butterfly : operands.front());
    if (butterfly == operands.end()) chain.source = first->name;
    if (butterfly != operands.end()) chain.before.insert(chain.before.begin(), first->name);
  }
  return chain.before.empty() || chain.after.empty() ? std::nullopt : std::optional(chain);
}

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
  Builder(Schedule& schedule, const TransformedProduct& chain, const Target& target,
          Choices& choices)
      : schedule_(schedule),
        chain_(chain),
        target_(target),
        choices_(choices),
        lanes_(target.vector_bytes / std::max(byte_size(stage(chain.product).tensor.type()), 4)) {}

  std::set<std::string> run() {
    const Buffer outputs = stage(chain_.after.back()).tensor;
    const auto readers = readers_of(schedule_, outputs);
    if (readers.size() != 1 || !contains(schedule_.outputs(), readers[0]->stage.tensor)) return {};
    const ScheduledStage result = *readers[0];
    const std::vector<Load> reads = result.stage.reads();
    if (result.stage.as<Map>() == nullptr || std::ranges::count(reads, outputs, &Load::buffer) != 1)
      return {};
    const Load& read = *std::ranges::find(reads, outputs, &Load::buffer);
    if (!read.indices.back().as_var() || result.stage.tensor.rank() < 2) return {};

    build_result(result, read);
    const std::optional<std::string> anchor = build_product();
    build_inputs();
    std::set<std::string> done{result.name, chain_.product, anchor.value_or(chain_.product)};
    done.insert(chain_.before.begin(), chain_.before.end());
    done.insert(chain_.after.begin(), chain_.after.end());
    return done;
  }

 private:
  [[nodiscard]] const Stage& stage(const std::string& name) const {
    return schedule_.find(name)->stage;
  }

  template <typename Option>
  Option ask(const std::string& question, const std::vector<Option>& ranked) {
    return choices_.pick(chain_.product + "." + question, ranked);
  }

  void mark_tile(const StageLoops& loops, const Names& unrolled, const std::string& lanes) {
    for (const std::string& loop : unrolled) schedule_.apply(steps::Unroll{loops[loop]});
    schedule_.apply(steps::Vectorize{loops[lanes]});
  }

  /// Computes these butterflies for one vector of one tile, last first.
  void keep_in_registers(std::span<const std::string> names, const LoopName& site) {
    for (size_t i = names.size(); i-- > 0;) {
      const Names axes = schedule_.find(names[i])->axis_names;
      schedule_.apply(steps::ComputeAt{names[i], site});
      StageLoops loops(schedule_, names[i]);
      Names unrolled(axes.begin(), axes.end() - 2);
      // Each line of the tile is finished before the next is loaded.
      const size_t mixed = std::min(*butterfly_axis(stage(names[i])), unrolled.size() - 1);
      std::swap(unrolled[mixed], unrolled.back());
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
    const ProductSizes sizes{points_of(product),
                             std::max<int64_t>(estimate(product.tensor.shape().end()[-2]), 1),
                             std::max<int64_t>(tiles_per_row, 1),
                             estimate(product.reduced_axes().back().extent()),
                             product.tensor.shape().back().value(),
                             lanes_};
    const int64_t vectors = ask("panel", rank_panels(sizes, target_));
    block_ = ask("block", rank_tile_blocks(sizes, vectors, target_));
    are_points_inside_ = ask("points", std::vector{false, true});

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

  /// With the points inside, a butterfly moves one run of memory. Else the contraction does.
  void lay_out(const std::string& name) {
    if (!are_points_inside_) return;
    const int rank = stage(name).tensor.rank();
    std::vector<Layout::Part> parts = Layout::blocked(rank, rank - 1, lanes_).parts(rank);
    std::swap(parts[rank - 2], parts[rank - 1]);
    std::rotate(parts.begin(), parts.begin() + rank - 2, parts.begin() + rank);
    schedule_.apply(steps::SetLayout{name, parts});
  }

  std::optional<std::string> build_product() {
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

  /// The first butterfly wants whole vectors of channels.
  void block_source() {
    const Stage& first = stage(chain_.before.front());
    const std::vector<Index> at = first.reads().front().indices;
    const auto axis =
        static_cast<int>(std::ranges::find(at, Index(first.axes().back())) - at.begin());
    const int rank = static_cast<int>(at.size());
    const Stage& source = stage(chain_.source);
    if (axis + 1 >= rank || source.layout.block_of(axis) % lanes_ == 0) return;
    std::string name = chain_.source;
    if (!source.is_computed() || readers_of(schedule_, source.tensor).size() > 1) {
      name = fresh_stage_name(schedule_, name + "_blocked");
      schedule_.apply(steps::CacheRead{chain_.source, chain_.before.front(), name});
    }
    schedule_.apply(steps::SetLayout{name, Layout::blocked(rank, axis, lanes_).parts(rank)});
  }

  Schedule& schedule_;
  const TransformedProduct& chain_;
  const Target& target_;
  Choices& choices_;
  int64_t lanes_;

  TileBlock block_ = {};
  bool are_points_inside_ = false;
  LoopName task_;
  LoopName panel_;
};

}  // namespace

std::set<std::string> TransformedProduct::stored() const {
  std::set<std::string> names{source};
  names.insert(before.begin(), before.end());
  names.insert(after.begin(), after.end());
  return names;
}

std::optional<TransformedProduct> find_transformed_product(const Schedule& schedule) {
  for (const ScheduledStage& stage : schedule.stages()) {
    if (stage.stage.reduced_axes().size() != 1 || !is_contraction(stage.stage)) continue;
    if (auto chain = chain_around(schedule, stage)) return chain;
  }
  return std::nullopt;
}

std::set<std::string> build_transformed_product(Schedule& schedule, const TransformedProduct& chain,
                                                const Target& target, Choices& choices) {
  return Builder(schedule, chain, target, choices).run();
}

}  // namespace tilewright
