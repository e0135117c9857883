#include "frontends/loops.h"

#include <algorithm>
#include <memory>

#include "ir/error.h"
#include "ir/lanes.h"
#include "ir/prove.h"
#include "te/ops/reshape.h"

namespace tilewright {
namespace {

using Tensors = std::vector<Tensor>;

/// The estimate for a count that nothing tells.
constexpr int64_t kTypicalIterations = 16;

/// Which carried values change from one iteration to the next, and which of their sizes. It starts
/// from none, and widens until a body keeps to it.
class Variation {
 public:
  /// Sizes that change, and always equal each other.
  struct Group {
    /// A carried value, and one of its axes.
    std::vector<std::pair<size_t, int>> places;
    int64_t estimated = 0;

    [[nodiscard]] const Index& size_in(const Tensors& values) const {
      return values[places.front().first].shape()[places.front().second];
    }
  };

  explicit Variation(const Tensors& first) : changes(first.size()), first_(first) {}

  /// Returns whether a body that turns `before` into `after` has widened it.
  bool widen(const Tensors& before, const Tensors& after) {
    bool is_wider = false;
    std::vector<Group> found;
    for (size_t i = 0; i < before.size(); ++i) {
      if (!changes[i] && after[i].buffer() != before[i].buffer()) changes[i] = is_wider = true;
      for (int axis = 0; axis < before[i].rank(); ++axis) {
        const Index& size = before[i].shape()[axis];
        const Index& next = after[i].shape()[axis];
        if (size == first_[i].shape()[axis] && next == size) continue;
        is_wider |= size == first_[i].shape()[axis];
        auto group = std::ranges::find_if(found, [&](const Group& each) {
          return each.size_in(before) == size && each.size_in(after) == next;
        });
        if (group == found.end()) {
          const int64_t estimated = std::max({estimate(size), estimate(next), kTypicalIterations});
          group = found.insert(group, {{}, estimated});
        }
        group->places.emplace_back(i, axis);
      }
    }
    is_wider |= found.size() > groups.size();
    if (is_wider) groups = std::move(found);
    return is_wider;
  }

  std::vector<bool> changes;
  std::vector<Group> groups;

 private:
  const Tensors& first_;
};

/// `shape` as one axis whose bytes any kernel can start after, if they are not such already.
Shape aligned_shape(const Shape& shape, DType type) {
  const int64_t unit = run_length(type);
  const Index count = element_count(shape);
  return floor_mod(count, unit) == 0 ? shape : Shape{ceil_div(count, unit) * unit};
}

Shape with_first(const Index& size, Shape shape) {
  shape.insert(shape.begin(), size);
  return shape;
}

/// One attempt to add the loop.
class LoopBuilder {
 public:
  LoopBuilder(ModelBuilder& builder, const Loop& loop, const Variation& variation)
      : builder_(builder),
        loop_(loop),
        variation_(variation),
        entry_(builder.last_block()),
        first_id_(next_id()),
        trips_(loop.trips && !prove_at_most(ops::kBeyondAnyAxis, *loop.trips) ? loop.trips
                                                                              : std::nullopt),
        counter_(updated_size("iteration", typical_count() / 2)),
        carried_(loop.carried) {
    auto shapes = map_each(carried_, [](const Tensor& value) { return value.shape(); });
    for (const Variation::Group& group : variation.groups) {
      sizes_.push_back(updated_size("size", group.estimated));
      for (const auto& [value, axis] : group.places) shapes[value][axis] = sizes_.back();
    }
    for (size_t i = 0; i < carried_.size(); ++i) {
      if (variation.changes[i])
        carried_[i] = builder.add_variable("carried", carried_[i].type(), shapes[i]);
    }
  }

  [[nodiscard]] const Tensors& carried() const { return carried_; }

  Iteration add_body() {
    body_ = builder_.begin_block(entry_ + 1, entry_);
    builder_.block(body_).title = "the body of " + loop_.node.describe();
    builder_.loop_counters.push_back(counter_);
    const auto leave = [](ModelBuilder* builder) { builder->loop_counters.pop_back(); };
    const std::unique_ptr<ModelBuilder, decltype(leave)> inside(&builder_, leave);
    Iteration iteration = loop_.body(counter_, carried_);
    for (size_t i = 0; i < carried_.size(); ++i) {
      const Tensor& next = iteration.carried.at(i);
      if (next.type() == carried_[i].type() && next.rank() == carried_[i].rank()) continue;
      refuse("the body turns carried value {} from {} into {}, but it must keep its type and rank",
             i, ops::type_of(carried_[i]), ops::type_of(next));
    }
    return iteration;
  }

  Tensors finish(const Iteration& iteration) {
    for (const Tensors* results : {&iteration.carried, &iteration.scanned}) {
      for (const SizeCheck& check : builder_.loose_axes.follow(RankUse::Any, *results))
        builder_.add_check(loop_.node, check);
    }
    check_progress(iteration);
    add_update(counter_, 0, counter_ + 1);
    for (size_t i = 0; i < sizes_.size(); ++i) {
      const Variation::Group& group = variation_.groups[i];
      add_update(sizes_[i], group.size_in(loop_.carried), group.size_in(iteration.carried));
    }
    for (size_t i = 0; i < carried_.size(); ++i) {
      if (!variation_.changes[i]) continue;
      entry().transfers.push_back({carried_[i].buffer(), loop_.carried[i].buffer()});
      latch().transfers.push_back({carried_[i].buffer(), iteration.carried[i].buffer(), true});
    }
    const Index count = iteration_count(iteration);
    const auto stacks =
        map_each(iteration.scanned, [&](const Tensor& part) { return add_stack(part, count); });

    entry().condition = loop_.starts && (trips_ ? *trips_ >= 1 : true);
    latch().condition = iteration.goes_on && (trips_ ? counter_ + 1 < *trips_ : true);
    entry().next = latch().next = body_;
    entry().otherwise = latch().otherwise = builder_.last_block() + 1;
    builder_.begin_block(entry().region, entry_);
    append(carried_, builder_.add_node(loop_.node, stacks));
    return carried_;
  }

 private:
  BasicBlock& entry() { return builder_.block(entry_); }
  BasicBlock& latch() { return builder_.block(builder_.last_block()); }

  [[nodiscard]] int64_t typical_count() const {
    return trips_ ? estimate(*trips_) : kTypicalIterations;
  }

  [[nodiscard]] bool is_outer(const Var& size) const { return size.id() < first_id_; }

  void add_update(const Var& size, const Index& first, const Index& next) {
    entry().updates.push_back({size, first});
    latch().updates.push_back({size, next});
  }

  Index iteration_count(const Iteration& iteration) {
    if (trips_ && loop_.starts.is(1) && iteration.goes_on.is(1)) return max(*trips_, 0);
    const Var count = updated_size("iterations", typical_count());
    add_update(count, 0, counter_ + 1);
    return count;
  }

  /// Where sizes alone decide the next sizes and whether to go on, one idle iteration means that
  /// all later ones would be idle too.
  void check_progress(const Iteration& iteration) {
    if (loop_.is_bounded) return;
    builder_.add_check(
        loop_.node, {Index(counter_) < kMostRunTimeIterations,
                     fmt::format("the loop has not ended after {} iterations, which is the limit",
                                 kMostRunTimeIterations)});
    std::vector<Var> deciding = vars_in(iteration.goes_on);
    Expr is_idle = iteration.goes_on;
    for (size_t i = 0; i < sizes_.size(); ++i) {
      const Index& next = variation_.groups[i].size_in(iteration.carried);
      append(deciding, vars_in(next));
      is_idle = is_idle && equal(next, Index(sizes_[i]));
    }
    const auto is_settled = [&](const Var& size) {
      return is_outer(size) || contains(sizes_, size);
    };
    if (trips_ || !std::ranges::all_of(deciding, is_settled)) return;
    builder_.add_check(loop_.node, {!is_idle,
                                    "the loop would never end: an iteration changes none of the "
                                    "sizes that its condition depends on"});
  }

  /// The shape that a scan output's parts have, in sizes that outlast the loop.
  Shape lasting_shape(Shape shape) {
    for (Index& size : shape) {
      if (std::ranges::all_of(vars_in(size), [&](const Var& each) { return is_outer(each); }))
        continue;
      const Var last = updated_size("size", estimate(size));
      add_update(last, 0, size);
      builder_.add_check(loop_.node,
                         {Index(counter_) <= 0 || equal(Index(last), size),
                          "a scan output changes its shape from one iteration to the next"});
      size = last;
    }
    return shape;
  }

  /// Returns the stack, which is still to be added after the loop.
  Tensor add_stack(const Tensor& part, const Index& count) {
    const Shape shape = lasting_shape(part.shape());
    const Shape slot = aligned_shape(shape, part.type());
    Tensor variable = builder_.add_variable("stacked", part.type(), with_first(count, slot));
    const auto padded = [&](const Index&, const Index& i) {
      return select(i < element_count(part.shape()), part(unravel(i, part.shape())),
                    constant(part.type(), 0));
    };
    const Index room = substitute_sizes(slot, shape, part.shape());
    const Tensor value =
        slot == shape ? ops::unsqueeze(part, {0}) : compute("part", {1, room}, padded);
    const Buffer added = builder_.add_node(loop_.node, {value}).front().buffer();
    latch().transfers.push_back({variable.buffer(), added, false, counter_});
    if (slot == shape) return variable;
    return compute("stack", with_first(count, shape), [&](const std::vector<Index>& at) {
      return variable(at.front(), ravel({at.begin() + 1, at.end()}, shape));
    });
  }

  /// The element count of `slot`, with the sizes of `own` in the place of those of `lasting`.
  static Index substitute_sizes(const Shape& slot, const Shape& lasting, const Shape& own) {
    Substitution sizes;
    for (size_t axis = 0; axis < own.size(); ++axis) {
      if (lasting[axis] != own[axis]) sizes.emplace(*lasting[axis].as_var(), own[axis]);
    }
    return substitute(element_count(slot), sizes);
  }

  ModelBuilder& builder_;
  const Loop& loop_;
  const Variation& variation_;
  size_t entry_;
  size_t body_ = 0;
  int64_t first_id_;
  std::optional<Index> trips_;
  Var counter_;
  /// One for each group of the variation.
  std::vector<Var> sizes_;
  Tensors carried_;
};

}  // namespace

std::vector<Tensor> add_loop(ModelBuilder& builder, const Loop& loop) {
  for (const SizeCheck& check : builder.loose_axes.follow(RankUse::Any, loop.carried))
    builder.add_check(loop.node, check);
  for (Variation variation(loop.carried);;) {
    const ModelBuilder::Checkpoint start = builder.checkpoint();
    LoopBuilder attempt(builder, loop, variation);
    const Iteration iteration = attempt.add_body();
    if (!variation.widen(attempt.carried(), iteration.carried)) return attempt.finish(iteration);
    builder.roll_back(start);
  }
}

}  // namespace tilewright
