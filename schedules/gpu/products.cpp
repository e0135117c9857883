#include "schedules/gpu/products.h"

#include <algorithm>

#include "ir/lanes.h"
#include "schedules/check_bindings.h"
#include "schedules/common/inlining.h"
#include "schedules/gpu/accesses.h"
#include "te/contraction.h"

namespace tilewright::gpu {
namespace {

/// With a shorter side, an element of the longer one is used too seldom to pay for shared memory.
constexpr int64_t kShortestSide = 3;
/// A launch that puts an operand in order pays if each element is used so often, in a product of so
/// many terms.
constexpr int64_t kUsesForCopy = 192;
constexpr double kTermsForCopy = 1 << 24;
/// Every tile's extents and depth divide this.
constexpr int64_t kTrialMultiple = 256;

class ProductMaker {
 public:
  ProductMaker(ScheduleBuilder& builder, std::string name)
      : builder_(builder),
        name_(std::move(name)),
        contraction_(analyze_contraction(stage())),
        depth_(stage().reduced_axes()) {}

  std::optional<Product> run() {
    const Target& target = builder_.target;
    sizes_ = {.batch = size_of(contraction_.batch_axes),
              .sides = {size_of(contraction_.own_axes[0]), size_of(contraction_.own_axes[1])},
              .depth = static_cast<int64_t>(reduction_length(stage())),
              .element_bytes = byte_size(contraction_.operands[0].type()),
              .fetches = {},
              .instruction = instruction_for(target, contraction_),
              .ignores_zeros = contraction_.multiplies_operands(),
              .is_image = !stage().layout.is_plain()};
    if (std::ranges::min(sizes_.sides) < kShortestSide || sizes_.batch * sizes_.depth == 0 ||
        byte_size(contraction_.operands[1].type()) != sizes_.element_bytes)
      return std::nullopt;
    product_.name = fresh_stage_name(builder_.schedule, name_ + "_product");
    if (contraction_.slides) bring_channels_together();
    order_depth();
    for (size_t side = 0; side < 2; ++side) pack(side);
    const std::array<bool, 2> are_copied = plan_fetches();

    const MatrixTile& tile = product_.tile =
        builder_.choose(name_, "tile", rank_matrix_tiles(sizes_, target.gpu));
    product_.operands = make_matrices(builder_, tile.sides[0].extent(), tile.sides[1].extent(),
                                      tile.depth * tile.parts);
    if (tile.parts > 1) {
      const LoopName sum{product_.name, builder_.stage(product_.name).axis_names.back()};
      product_.name = fresh_stage_name(builder_.schedule, product_.name + "_parts");
      builder_.schedule.apply(steps::RFactor{
          sum, ceil_div(sizes_.depth, tile.depth * tile.parts) * tile.depth, product_.name});
      builder_.done.erase(sum.stage);
      builder_.done.insert(product_.name);
    }
    for (size_t side = 0; side < 2; ++side) {
      std::string& operand = product_.operands[side].name;
      if (!are_copied[side]) continue;
      product_.copies.push_back(operand);
      operand = fresh_stage_name(builder_.schedule, product_.copies.back() + "_tile");
      builder_.schedule.apply(steps::CacheRead{product_.copies.back(), product_.name, operand});
      builder_.done.insert(operand);
    }
    return product_;
  }

 private:
  [[nodiscard]] const Stage& stage() const { return builder_.schedule.find(name_)->stage; }

  [[nodiscard]] int64_t size_of(const std::vector<size_t>& axes) const {
    return estimate(
        element_count(map_each(axes, [&](size_t i) { return stage().tensor.shape()[i]; })));
  }

  [[nodiscard]] bool is_constant(const Load& read) const {
    return builder_.schedule.stage(read.buffer).stage.as<Constant>() != nullptr;
  }

  [[nodiscard]] std::optional<Var> together_along(const Load& read) const {
    return contiguous_var(builder_.schedule, original_read(builder_.schedule, read));
  }

  /// A window over an image in NCHW would be fetched element by element, once for each tap. So
  /// would filters that are not constant.
  void bring_channels_together() {
    for (const Load& read : stage().reads()) {
      const auto is_channel = [&](const Index& index) {
        const std::optional<Var> var = index.as_var();
        return var && contains(depth_, *var) &&
               estimate(var->extent()) > run_length(read.buffer.type()) &&
               floor_mod(var->extent(), run_length(read.buffer.type())) == 0;
      };
      const auto channel = std::ranges::find_if(read.indices, is_channel);
      const std::string source = builder_.schedule.stage(read.buffer).name;
      if (is_constant(read) || channel == read.indices.end() ||
          together_along(read) == channel->as_var() ||
          !builder_.choose(source, "channels", std::vector{true, false}))
        continue;
      const std::string copy = fresh_stage_name(builder_.schedule, source + "_channels");
      const int rank = read.buffer.rank();
      builder_.schedule.apply(steps::CacheRead{source, name_, copy});
      builder_.schedule.apply(steps::SetLayout{
          copy,
          Layout::with_last(rank, static_cast<int>(channel - read.indices.begin())).parts(rank)});
      builder_.done.insert(product_.copies.emplace_back(copy));
    }
  }

  /// The axis along which the data lies together comes last, so that a run is one vector.
  void order_depth() {
    const ScheduledStage whole = builder_.stage(name_);
    for (const Load& read : whole.stage.reads()) {
      const auto axis = std::ranges::find(depth_, together_along(read));
      if (is_constant(read) || axis == depth_.end()) continue;
      StageLoops(builder_.schedule, name_)
          .move_inside({whole.axis_names[whole.stage.tensor.rank() + (axis - depth_.begin())]});
      std::rotate(axis, axis + 1, depth_.end());
      return;
    }
  }

  /// Tensor cores read weights along the sum. Without them a thread wants neighbouring columns,
  /// which it can then store as one vector.
  void pack(size_t side) {
    const std::vector<Var> own =
        map_each(contraction_.own_axes[side], [&](size_t axis) { return stage().axes()[axis]; });
    const int64_t run = run_length(contraction_.operands[0].type());
    const bool is_along_sum = sizes_.instruction != nullptr
                                  ? sizes_.depth % run == 0 || sizes_.element_bytes == 1
                                  : sizes_.sides[side] % (2 * run) != 0;
    std::vector<Var> order = is_along_sum ? own : depth_;
    append(order, is_along_sum ? depth_ : own);
    for (const Load& read : loads_in(contraction_.operands[side]))
      pack_constant(builder_.schedule, read, order);
  }

  std::array<Operand, 2> make_matrices(ScheduleBuilder& builder, int64_t rows, int64_t columns,
                                       int64_t depth) const {
    const std::string& product = product_.name;
    builder.schedule.apply(
        steps::AsMatrix{name_, rows, columns, sizes_.ignores_zeros ? depth : 1, product});
    builder.done.insert({product, product + "_left", product + "_right"});
    const auto batch = static_cast<int>(contraction_.batch_axes.size());
    return {{{product + "_left", batch, batch + 1}, {product + "_right", batch, batch + 1}}};
  }

  /// Tries the matrices out, to see how they can be fetched. Returns which to copy first.
  std::array<bool, 2> plan_fetches() {
    Choices defaults;
    ScheduleBuilder trial{builder_.schedule, builder_.target, defaults, builder_.done};
    const std::array<Operand, 2> operands =
        make_matrices(trial, kTrialMultiple, kTrialMultiple, kTrialMultiple);
    inline_maps(trial.schedule, defaults, trial.done, /*are_copies_dear=*/true);
    const int64_t run = run_length(contraction_.operands[0].type());
    std::array<bool, 2> are_copied = {};
    for (size_t side = 0; side < 2; ++side) {
      Fetch& fetch = sizes_.fetches[side] = with_fetch(trial, operands[side]).fetch;
      // No instruction transposes bytes.
      const bool is_awkward =
          2 * fetch.width <= run ||
          (fetch.is_transposed && sizes_.instruction != nullptr && sizes_.element_bytes == 1);
      const std::optional<Load> read = main_read(trial.stage(operands[side].name).stage);
      if (!is_awkward || contraction_.slides || !sizes_.ignores_zeros || !read ||
          is_constant(*read))
        continue;
      const bool pays =
          sizes_.sides[1 - side] >= kUsesForCopy && iteration_count(stage()) >= kTermsForCopy;
      are_copied[side] = builder_.choose(operands[side].name, "copy", std::vector{pays, !pays});
      if (are_copied[side]) fetch = {.width = run, .is_async = builder_.target.sm >= kFirstAsyncSm};
    }
    return are_copied;
  }

  ScheduleBuilder& builder_;
  std::string name_;
  Contraction contraction_;
  std::vector<Var> depth_;  // Outermost first.
  MatrixSizes sizes_ = {};
  Product product_ = {};
};

}  // namespace

std::vector<Product> make_products(ScheduleBuilder& builder) {
  std::vector<Product> products;
  for (const ScheduledStage& stage : std::vector(builder.schedule.stages())) {
    if (!analyze_contraction(stage.stage).is_matrix_product() ||
        builder.schedule.step_loop_around(*builder.schedule.find(stage.name)))
      continue;
    if (auto product = ProductMaker(builder, stage.name).run()) products.push_back(*product);
  }
  return products;
}

}  // namespace tilewright::gpu
