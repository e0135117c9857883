#include "schedules/variants.h"

#include <algorithm>
#include <cmath>

#include "ir/extents.h"
#include "ir/growth.h"
#include "schedules/common/shared_packing.h"
#include "schedules/space.h"
#include "te/contraction.h"
#include "te/estimates.h"

namespace tilewright {
namespace {

/// The rows for which weights are packed.
constexpr double kManyRows = 128;
/// A sample takes the place of a default class that lies within this factor of it.
constexpr double kNearSample = 1.5;
constexpr int64_t kLargestEstimate = int64_t{1} << 22;

Shape symbolic_among(Shape extents) {
  std::erase_if(extents, [](const Index& extent) { return extent.is_constant(); });
  return extents;
}

/// The stage whose loops decide the kernel's time.
const Stage& main_stage(const Program& kernel) {
  SizeValues alike;
  for (const Var& size : kernel.sizes()) alike.emplace(size, Var::kDefaultEstimate * 8);
  return *std::ranges::max_element(kernel.stages, {}, [&](const Stage& stage) {
    if (!stage.is_computed() || symbolic_among(loop_extents(stage)).empty())
      return std::pair(false, 0.0);
    return std::pair(is_contraction(stage), count_at(loop_extents(stage), alike));
  });
}

/// What tells the sizes of a kernel apart.
class SizeMeasure {
 public:
  explicit SizeMeasure(const Program& kernel) : sizes_(kernel.sizes()) {
    const Stage& stage = main_stage(kernel);
    if (!stage.is_computed()) return;
    uses_winograd_ = stage.role == Role::TransformedProduct;
    work = symbolic_among(loop_extents(stage));
    const Shape& shape = stage.tensor.shape();
    const Contraction contraction = analyze_contraction(stage);
    for (const std::vector<size_t>& axes : contraction.own_axes) {
      const Shape side = symbolic_among(map_each(axes, [&](size_t axis) { return shape[axis]; }));
      (rows.empty() ? rows : columns) = side;
    }
    if (kernel.stages.back().role == Role::Attention) {
      // Its last part has one number for each query.
      const Stage& inverse = kernel.stages.end()[-2];
      rows = symbolic_among({inverse.tensor.shape().back()});
      is_attention_ = true;
    }
    if (rows.empty() && !is_attention_) rows = work;
    if (work.size() > 1 && shape.size() > 2) batch_ = sizes_in({shape.front()});
    for (const Var& size : sizes_in(rows)) {
      if (!contains(batch_, size) && makes_more_rows(size)) scaled_.push_back(size);
    }
    if (scaled_.empty()) {
      std::ranges::copy_if(batch_, std::back_inserter(scaled_),
                           [&](const Var& size) { return makes_more_rows(size); });
    }
  }

  /// The rows that have default classes. Those of attention are its queries, which fill vectors.
  [[nodiscard]] std::vector<double> default_rows() const {
    if (is_attention_) return {1, 16, kManyRows};
    const bool is_image = scaled_.size() > 1;
    if (is_image && uses_winograd_) return {16, 256};  // Its rows are whole tiles.
    if (is_image) return {16, 256, 4096};
    return {1, 8, kManyRows};
  }

  /// The smallest sizes that give at least `count` rows, if any do.
  [[nodiscard]] std::optional<SizeValues> sizes_for(double count) const {
    int64_t low = 0;
    int64_t high = kLargestEstimate;
    if (scaled_.empty() || count_at(rows, at_scale(high)) < count) return std::nullopt;
    while (high - low > 1) {
      const int64_t middle = (low + high) / 2;
      const SizeValues sizes = at_scale(middle);
      const auto is_empty = [&](const Index& extent) { return value_at(extent, sizes) < 1; };
      (count_at(rows, sizes) >= count && std::ranges::none_of(rows, is_empty) ? high : low) =
          middle;
    }
    return at_scale(high);
  }

  /// The most rows for which a schedule for `fewer` suits better than one for `more`.
  [[nodiscard]] int64_t boundary(double fewer, double more) const {
    return fewer == 1 && !is_attention_ ? 1 : std::llround(std::floor(std::sqrt(fewer * more)));
  }

  /// Symbolic extents: those along which the main stage reuses its first operand, or else all of
  /// them; those along which it reuses the other; and all.
  Shape rows;
  Shape columns;
  Shape work;

 private:
  /// A size may also stand for a stride, or for the start of a slice.
  [[nodiscard]] bool makes_more_rows(const Var& size) const {
    return estimate(size) > 0 &&
           count_at(rows, {{size, kLargestEstimate}}) > count_at(rows, {{size, 1}});
  }

  /// A batch counts as 1, so that there are enough tasks without it. Other sizes are not small.
  [[nodiscard]] SizeValues at_scale(int64_t scale) const {
    SizeValues values;
    for (const Var& size : sizes_) {
      int64_t value = size.source() != nullptr ? estimate(size) : Var::kDefaultEstimate;
      if (contains(batch_, size)) value = 1;
      values.emplace(size, contains(scaled_, size) ? scale : value);
    }
    return values;
  }

  std::vector<Var> sizes_;
  std::vector<Var> batch_;
  std::vector<Var> scaled_;
  bool is_attention_ = false;
  bool uses_winograd_ = false;
};

}  // namespace

std::vector<SizeClass> size_classes(const Program& kernel, const std::vector<SizeValues>& samples) {
  const SizeMeasure measure(kernel);
  const auto place_of = [&](const SizeClass& each) {
    return std::pair(count_at(measure.rows, each.estimates),
                     count_at(measure.work, each.estimates));
  };
  std::vector<SizeClass> classes;
  classes.reserve(samples.size());
  for (size_t i = 0; i < samples.size(); ++i) classes.push_back({samples[i], true, i});
  for (const double rows : measure.default_rows()) {
    const std::optional<SizeValues> sizes = measure.sizes_for(rows);
    if (!sizes) continue;
    const auto is_near = [&](const SizeClass& other) {
      const double ratio = place_of(other).first / count_at(measure.rows, *sizes);
      return ratio < kNearSample && 1 < ratio * kNearSample;
    };
    if (std::ranges::none_of(classes, is_near)) classes.push_back({*sizes});
  }
  if (classes.empty()) return {SizeClass{}};
  std::ranges::sort(classes, {},
                    [&](const SizeClass& each) { return std::pair(place_of(each), each.sample); });
  classes.erase(std::ranges::unique(classes, {}, place_of).begin(), classes.end());

  int64_t most_rows = -1;
  for (size_t i = classes.size() - 1; i-- > 0;) {
    const auto [rows, work] = place_of(classes[i]);
    const auto [next_rows, next_work] = place_of(classes[i + 1]);
    if (rows < next_rows) most_rows = measure.boundary(rows, next_rows);
    Expr& condition = classes[i].condition;
    if (most_rows >= 0) condition = element_count(measure.rows) <= most_rows;
    if (rows == next_rows)
      condition =
          condition && element_count(measure.work) <= std::llround(std::sqrt(work * next_work));
  }
  return classes;
}

Program with_common_packing(Program kernel, const Target& target) {
  const auto is_open = [](const Stage& stage) {
    return stage.as<Constant>() != nullptr && !stage.as<Constant>()->packing;
  };
  if (kernel.sizes().empty() || std::ranges::none_of(kernel.stages, is_open)) return kernel;
  const SizeValues many = SizeMeasure(kernel).sizes_for(kManyRows).value_or(SizeValues());
  adopt_packing(kernel, default_schedule(Reestimator(many)(kernel), target));
  return kernel;
}

Schedule default_schedule_at(const Program& kernel, const SizeValues& estimates,
                             const Target& target, std::string* warning) {
  if (estimates.empty()) return default_schedule(kernel, target, warning);
  Schedule schedule(kernel);
  schedule.apply(default_schedule(Reestimator(estimates)(kernel), target, warning).steps());
  return schedule;
}

Lowered lower_variants(const std::vector<Variant>& variants, const std::string& name) {
  Lowered whole = lower(variants.back().schedule, name);
  for (size_t i = variants.size() - 1; i-- > 0;) {
    const Lowered part = lower(variants[i].schedule, name);
    const Stmt body = join_arguments(whole, part);
    whole.function.body = make_if(variants[i].condition, body, whole.function.body);
  }
  return whole;
}

}  // namespace tilewright
