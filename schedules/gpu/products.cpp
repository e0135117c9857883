#include "schedules/gpu/products.h"

#include <algorithm>
#include <map>

#include "ir/lanes.h"
#include "schedules/as_matrices.h"
#include "schedules/check_bindings.h"
#include "schedules/tensorize.h"
#include "te/contraction.h"

namespace tilewright::gpu {
namespace {

/// With a shorter side, an element of the longer one is used too seldom to pay for shared memory.
constexpr int64_t kShortestSide = 3;

class ProductMaker {
 public:
  ProductMaker(ScheduleBuilder& builder, ScheduledStage stage, Contraction contraction)
      : builder_(builder),
        stage_(std::move(stage)),
        contraction_(std::move(contraction)),
        depth_(stage_.stage.reduced_axes()) {}

  std::optional<Product> run() {
    const Target& target = builder_.target;
    const auto instruction = std::ranges::find_if(
        target.instructions, [&](const Instruction* each) { return fits(*each, contraction_); });
    const MatrixSizes sizes{size_of(contraction_.batch_axes),
                            {size_of(contraction_.own_axes[0]), size_of(contraction_.own_axes[1])},
                            static_cast<int64_t>(reduction_length(stage_.stage)),
                            byte_size(contraction_.operands[0].type()),
                            instruction != target.instructions.end() ? *instruction : nullptr,
                            contraction_.multiplies_operands()};
    if (std::min(sizes.sides[0], sizes.sides[1]) < kShortestSide ||
        sizes.batch * sizes.depth == 0 ||
        byte_size(contraction_.operands[1].type()) != sizes.element_bytes)
      return std::nullopt;
    Product product{.tile =
                        builder_.choose(stage_.name, "tile", rank_matrix_tiles(sizes, target.gpu))};
    order_depth();
    for (size_t side = 0; side < 2; ++side) {
      pack_constant(side);
      product.has_far_rows[side] = has_far_rows(side);
    }

    const MatrixTile& tile = product.tile;
    product.name = fresh_stage_name(builder_.schedule, stage_.name + "_product");
    product.operands = {product.name + "_left", product.name + "_right"};
    const bool is_cut = tile.parts > 1;
    builder_.schedule.apply(steps::AsMatrix{
        stage_.name, tile.extent_along(0), tile.extent_along(1),
        contraction_.multiplies_operands() ? tile.depth * tile.parts : 1, product.name});
    if (is_cut) {
      const LoopName sum{product.name, builder_.stage(product.name).axis_names.back()};
      product.name = fresh_stage_name(builder_.schedule, product.name + "_parts");
      builder_.schedule.apply(steps::RFactor{
          sum, ceil_div(sizes.depth, tile.depth * tile.parts) * tile.depth, product.name});
    }
    builder_.done.insert({product.name, product.operands[0], product.operands[1]});
    return product;
  }

 private:
  [[nodiscard]] int64_t size_of(const std::vector<size_t>& axes) const {
    return estimate(
        element_count(map_each(axes, [&](size_t i) { return stage_.stage.tensor.shape()[i]; })));
  }

  [[nodiscard]] bool is_constant(const Load& read) const {
    return builder_.schedule.stage(read.buffer).stage.as<Constant>() != nullptr;
  }

  /// The axis along which the data lies together comes last, so that a run is one vector.
  void order_depth() {
    for (const Load& read : stage_.stage.reads()) {
      const auto axis = std::ranges::find(depth_, contiguous_var(builder_.schedule, read));
      if (is_constant(read) || axis == depth_.end()) continue;
      const std::string& loop =
          stage_.axis_names[stage_.stage.tensor.rank() + (axis - depth_.begin())];
      StageLoops(builder_.schedule, stage_.name).move_inside({loop});
      std::rotate(axis, axis + 1, depth_.end());
      return;
    }
  }

  /// Lays it out as shared memory will be: by runs along the sum, and within those by rows.
  void pack_constant(size_t side) {
    const auto* read = contraction_.operands[side].as<Load>();
    if (read == nullptr || !is_constant(*read) ||
        builder_.schedule.stage(read->buffer).stage.as<Constant>()->packing ||
        builder_.schedule.readers_of(read->buffer).size() > 1)
      return;
    const int64_t run = kWidestAccessBytes / byte_size(read->buffer.type());
    std::multimap<size_t, Layout::Part> parts;  // By the depth of the loop that moves them.
    for (int i = 0; i < read->buffer.rank(); ++i) {
      const auto moves = [&](const Var& axis) { return uses(read->indices[i], axis); };
      const auto is_row = [&](size_t axis) { return moves(stage_.stage.axes()[axis]); };
      const auto along = std::ranges::find_if(depth_, moves);
      size_t place =
          std::ranges::any_of(contraction_.own_axes[side], is_row) ? depth_.size() + 1 : 0;
      if (along != depth_.end()) place = 1 + (along - depth_.begin());
      const bool is_cut = place == depth_.size() && read->buffer.shape()[i].value() % run == 0;
      parts.insert({place, is_cut ? Layout::Part{i, Layout::Role::Outer, run} : Layout::Part{i}});
      if (is_cut) parts.insert({depth_.size() + 2, {i, Layout::Role::Inner, run}});
    }
    builder_.schedule.apply(
        steps::SetLayout{builder_.schedule.stage(read->buffer).name,
                         map_each(parts, [](const auto& entry) { return entry.second; })});
  }

  [[nodiscard]] bool has_far_rows(size_t side) const {
    const std::vector<Load> reads = loads_in(contraction_.operands[side]);
    if (reads.empty()) return false;
    const bool is_blocked =
        builder_.schedule.stage(reads.back().buffer).stage.layout.inner_block().has_value();
    return !is_blocked && contiguous_var(builder_.schedule, reads.back()) == depth_.back();
  }

  ScheduleBuilder& builder_;
  ScheduledStage stage_;
  Contraction contraction_;
  std::vector<Var> depth_;  // Outermost first.
};

}  // namespace

std::vector<Product> make_products(ScheduleBuilder& builder) {
  std::vector<Product> products;
  for (const ScheduledStage& stage : std::vector(builder.schedule.stages())) {
    const Contraction contraction = analyze_contraction(stage.stage);
    if (!contraction.is_matrix_product() ||
        builder.schedule.step_loop_around(*builder.schedule.find(stage.name)))
      continue;
    if (auto product = ProductMaker(builder, stage, contraction).run())
      products.push_back(*product);
  }
  return products;
}

}  // namespace tilewright::gpu
