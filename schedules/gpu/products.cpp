#include "schedules/gpu/products.h"

#include <algorithm>
#include <map>

#include "ir/lanes.h"
#include "schedules/check_bindings.h"
#include "schedules/matrix_form.h"
#include "schedules/tensor_core.h"

namespace tilewright::gpu {
namespace {

/// With a shorter side, an element of the longer one is used too seldom to pay for shared memory.
constexpr int64_t kShortestSide = 3;

class ProductMaker {
 public:
  ProductMaker(Draft& draft, ScheduledStage stage, MatrixForm form)
      : draft_(draft),
        stage_(std::move(stage)),
        form_(std::move(form)),
        depth_(stage_.stage.reduced_axes()) {}

  std::optional<Product> run() {
    const std::optional<DType> type = tensor_core_type(stage_.stage);
    const Target& target = draft_.target;
    const MatrixSizes sizes{
        size_of(form_.batch),
        {size_of(form_.sides[0]), size_of(form_.sides[1])},
        static_cast<int64_t>(steps_of(stage_.stage)),
        byte_size(form_.operands[0].type()),
        type && target.sm >= kFirstAsyncSm && (type != DType::F32 || target.allows_tf32),
        form_.ignores_zeros};
    if (std::min(sizes.sides[0], sizes.sides[1]) < kShortestSide ||
        sizes.batch * sizes.depth == 0 ||
        byte_size(form_.operands[1].type()) != sizes.element_bytes)
      return std::nullopt;
    Product product{.tile = draft_.ask(stage_.name, "tile", rank_matrix_tiles(sizes))};
    order_depth();
    for (size_t side = 0; side < 2; ++side) {
      pack_constant(side);
      product.has_far_rows[side] = has_far_rows(side);
    }

    const MatrixTile& tile = product.tile;
    product.name = fresh_stage_name(draft_.schedule, stage_.name + "_product");
    product.operands = {product.name + "_left", product.name + "_right"};
    const bool is_cut = tile.parts > 1;
    draft_.schedule.apply(steps::AsMatrix{stage_.name, tile.extent_along(0), tile.extent_along(1),
                                          form_.ignores_zeros ? tile.depth * tile.parts : 1,
                                          product.name});
    if (is_cut) {
      const LoopName sum{product.name, draft_.stage(product.name).axis_names.back()};
      product.name = fresh_stage_name(draft_.schedule, product.name + "_parts");
      draft_.schedule.apply(steps::RFactor{
          sum, ceil_div(sizes.depth, tile.depth * tile.parts) * tile.depth, product.name});
    }
    draft_.done.insert({product.name, product.operands[0], product.operands[1]});
    return product;
  }

 private:
  [[nodiscard]] int64_t size_of(const std::vector<size_t>& axes) const {
    return estimate(
        element_count(map_each(axes, [&](size_t i) { return stage_.stage.tensor.shape()[i]; })));
  }

  [[nodiscard]] bool is_constant(const Load& read) const {
    return draft_.schedule.stage(read.buffer).stage.as<Constant>() != nullptr;
  }

  /// The axis along which the data lies together comes last, so that a run is one vector.
  void order_depth() {
    for (const Load& read : stage_.stage.reads()) {
      const auto axis = std::ranges::find(depth_, contiguous_var(draft_.schedule, read));
      if (is_constant(read) || axis == depth_.end()) continue;
      const std::string& loop =
          stage_.axis_names[stage_.stage.tensor.rank() + (axis - depth_.begin())];
      StageLoops(draft_.schedule, stage_.name).move_inside({loop});
      std::rotate(axis, axis + 1, depth_.end());
      return;
    }
  }

  /// Lays it out as shared memory will be: by runs along the sum, and within those by rows.
  void pack_constant(size_t side) {
    const auto* read = form_.operands[side].as<Load>();
    if (read == nullptr || !is_constant(*read) ||
        readers_of(draft_.schedule, read->buffer).size() > 1)
      return;
    const int64_t run = kWidestAccessBytes / byte_size(read->buffer.type());
    std::multimap<size_t, Layout::Part> parts;  // By the depth of the loop that moves them.
    for (int i = 0; i < read->buffer.rank(); ++i) {
      const auto moves = [&](const Var& axis) { return uses(read->indices[i], axis); };
      const auto is_row = [&](size_t axis) { return moves(stage_.stage.axes()[axis]); };
      const auto along = std::ranges::find_if(depth_, moves);
      size_t place = std::ranges::any_of(form_.sides[side], is_row) ? depth_.size() + 1 : 0;
      if (along != depth_.end()) place = 1 + (along - depth_.begin());
      const bool is_cut = place == depth_.size() && read->buffer.shape()[i].value() % run == 0;
      parts.insert({place, is_cut ? Layout::Part{i, Layout::Role::Outer, run} : Layout::Part{i}});
      if (is_cut) parts.insert({depth_.size() + 2, {i, Layout::Role::Inner, run}});
    }
    draft_.schedule.apply(
        steps::SetLayout{draft_.schedule.stage(read->buffer).name,
                         map_each(parts, [](const auto& entry) { return entry.second; })});
  }

  [[nodiscard]] bool has_far_rows(size_t side) const {
    const std::vector<Load> reads = loads_in(form_.operands[side]);
    if (reads.empty()) return false;
    const bool is_blocked =
        draft_.schedule.stage(reads.back().buffer).stage.layout.inner_block().has_value();
    return !is_blocked && contiguous_var(draft_.schedule, reads.back()) == depth_.back();
  }

  Draft& draft_;
  ScheduledStage stage_;
  MatrixForm form_;
  std::vector<Var> depth_;  // Outermost first.
};

}  // namespace

std::vector<Product> make_products(Draft& draft) {
  std::vector<Product> products;
  for (const ScheduledStage& stage : std::vector(draft.schedule.stages())) {
    const std::optional<MatrixForm> form = matrix_form(stage.stage);
    if (!form || draft.schedule.step_loop_around(*draft.schedule.find(stage.name))) continue;
    if (auto product = ProductMaker(draft, stage, *form).run()) products.push_back(*product);
  }
  return products;
}

}  // namespace tilewright::gpu
