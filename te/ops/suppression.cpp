#include "te/ops/suppression.h"

#include <cmath>

#include "te/ops/broadcast.h"
#include "te/ops/cumulative.h"
#include "te/ops/selection.h"
#include "te/ops/top_k.h"

namespace tilewright::ops {
namespace {

/// The boxes that one step decides, whose overlaps with each other fit the bits of a word.
constexpr int kBlock = 32;
/// The threads share the earlier blocks in runs of this many.
constexpr int kBlocksInRun = 16;

/// What is stored of a box, each in a row of its own, so that a vector holds several boxes.
enum Measure : uint8_t { kLow0, kLow1, kHigh0, kHigh1, kArea, kMeasures };

/// `number` gives each of the four that define a box.
Expr measure_of(const std::function<Expr(int)>& number, const Index& measure, bool is_centred) {
  std::vector<Expr> all;
  for (const bool is_high : {false, true}) {
    for (const int axis : {0, 1}) {
      const Expr a = number(axis);
      const Expr b = number(axis + 2);
      if (is_centred) all.push_back(is_high ? a + b / 2 : a - b / 2);
      if (!is_centred) all.push_back(is_high ? max(a, b) : min(a, b));
    }
  }
  // A box without an area overlaps nothing, and so does one that is infinitely large.
  const Expr area = (all[kHigh0] - all[kLow0]) * (all[kHigh1] - all[kLow1]);
  Expr value = choose(area > 0, area, INFINITY);
  for (int i = kArea; i-- > 0;) value = choose(measure <= i, all[i], value);
  return value;
}

using Box = std::function<Expr(int measure)>;

// Unlike `min` and `max`, these are one instruction each, and pass over a NaN in `a`.
Expr lesser(const Expr& a, const Expr& b) { return choose(a < b, a, b); }
Expr greater(const Expr& a, const Expr& b) { return choose(a > b, a, b); }

/// The intersection over the union. Where there is none, it is at most 0, or NaN.
Expr overlap(const Box& one, const Box& other) {
  const auto common = [&](int low, int high) {
    return lesser(one(high), other(high)) - greater(one(low), other(low));
  };
  const Expr zero = constant(one(kArea).type(), 0);
  const Expr shared = greater(common(kLow0, kHigh0), zero) * common(kLow1, kHigh1);
  return shared / (one(kArea) + other(kArea) - shared);
}

Reducer greatest_reducer(DType type) {
  return {"greatest",
          {Scalar::from_real(type, 0)},
          [](const Reducer::Tuple& total, const Reducer::Tuple& next) {
            return Reducer::Tuple{greater(next[0], total[0])};
          }};
}

Expr bit(const Index& position) { return constant(DType::U32, 1) << cast(DType::U32, position); }

/// Goes through boxes that are sorted by score, block by block. A box is kept unless it overlaps a
/// kept one of an earlier block, which is a plain reduction, or of its own, which takes a few bits.
class Suppression {
 public:
  /// `boxes` is [images, classes, measures, whole blocks]. `counts` has how many are candidates.
  Suppression(Tensor boxes, Tensor counts, const SuppressionOptions& options)
      : boxes_(std::move(boxes)),
        counts_(std::move(counts)),
        limit_(within_reach(options.limit)),
        most_overlap_(cast(boxes_.type(), options.most_overlap)),
        n_("n", boxes_.shape()[0]),
        c_("c", boxes_.shape()[1]),
        box_("box", boxes_.shape()[3]),
        step_("step", floor_div(box_.extent(), kBlock)),
        member_("member", kBlock) {}

  /// 1 for each box that is kept, and else 0. That means nothing past the limit or the candidates.
  Tensor kept() {
    // The state has the area of each kept box. The NaN of any other makes it overlap nothing.
    const Tensor areas =
        scan("kept_areas", {step_, n_, c_, box_}, 0, constant(boxes_.type(), NAN),
             [&](const Tensor& before) {
               const Expr bits = kept_bits(before)(step_, n_, c_);
               const Expr is_new =
                   equal(floor_div(box_, kBlock), step_) && has_bit(bits, floor_mod(box_, kBlock));
               return compute("next_areas", {step_, n_, c_, box_},
                              choose(is_new, box_at(box_)(kArea), before(step_, n_, c_, box_)));
             });
    const Index& steps = step_.extent();
    const Expr is_kept = select(steps >= 1, !is_nan(areas(steps - 1, n_, c_, box_)), false);
    return compute("is_kept", {n_, c_, box_}, cast(DType::I32, is_kept));
  }

 private:
  static Expr has_bit(const Expr& bits, const Index& position) {
    return !equal(bits & bit(position), 0);
  }

  [[nodiscard]] Box box_at(const Index& position) const {
    return [this, position](int measure) { return boxes_(n_, c_, measure, position); };
  }

  /// For each box, a bit for each member of its block that it overlaps.
  [[nodiscard]] Tensor rivals() const {
    const Index other = floor_div(box_, kBlock) * kBlock + member_;
    const Expr overlaps = overlap(box_at(other), box_at(box_)) > most_overlap_;
    return compute("rivals", {n_, c_, box_}, sum({member_}, choose(overlaps, bit(member_), 0)));
  }

  /// The largest overlap of each member of the block with a box that is kept already.
  [[nodiscard]] Tensor earlier_overlaps(const Tensor& areas) const {
    const Index first = Index(step_) * kBlock;
    const Var each("each", box_.extent());
    const Expr area = areas(step_, n_, c_, each);
    const Expr kept = sum({each}, select(each < first, cast(DType::I32, !is_nan(area)), 0));
    const Expr is_wanted = as_i64(kept) < limit_ && Expr(first) < counts_(n_, c_);
    const Tensor reach = compute("reach", {step_, n_, c_}, choose(is_wanted, Expr(step_), 0));

    const Var run("run", ceil_div(step_.extent(), kBlocksInRun));
    const Var block("block", kBlocksInRun);
    const Var inside("inside", kBlock);
    const Index other_block = Index(run) * kBlocksInRun + block;
    const Index other = other_block * kBlock + inside;
    const Box earlier = [&](int measure) {
      return measure == kArea ? areas(step_, n_, c_, other) : box_at(other)(measure);
    };
    const Expr value = select(other_block < min(to_index(reach(step_, n_, c_)), step_.extent()),
                              overlap(earlier, box_at(first + member_)), 0);
    const Reducer greatest = greatest_reducer(boxes_.type());
    const Tensor in_run = compute("run_overlaps", {step_, n_, c_, run, member_},
                                  reduce(greatest, {block, inside}, {value}));
    return compute("earlier_overlaps", {step_, n_, c_, member_},
                   reduce(greatest, {run}, {in_run(step_, n_, c_, run, member_)}));
  }

  [[nodiscard]] Tensor kept_bits(const Tensor& areas) const {
    const Tensor earlier = earlier_overlaps(areas);
    const Tensor in_block = rivals();
    const Index first = Index(step_) * kBlock;
    const Expr is_open = !(earlier(step_, n_, c_, member_) > most_overlap_);
    const Tensor open =
        compute("open_bits", {step_, n_, c_}, sum({member_}, choose(is_open, bit(member_), 0)));
    Expr bits = constant(DType::U32, 0);
    for (int member = 0; member < kBlock; ++member) {
      const Expr is_free = equal(bits & in_block(n_, c_, first + member), 0);
      bits = bits | choose(is_free, open(step_, n_, c_) & bit(member), 0);
    }
    return compute("kept_bits", {step_, n_, c_}, bits);
  }

  Tensor boxes_;
  Tensor counts_;
  Expr limit_;
  Expr most_overlap_;
  Var n_;
  Var c_;
  Var box_;
  Var step_;
  Var member_;
};

}  // namespace

Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores,
                           const SuppressionOptions& options) {
  expect_float(boxes, "the boxes");
  expect_float(scores, "the scores");
  expect_rank(scores, 3, "the scores");
  const Index& images = scores.shape()[0];
  const Index& classes = scores.shape()[1];
  const Index& total = scores.shape()[2];
  const Tensor given = conform(boxes, {images, total, 4}, "the boxes, given the scores,");
  const Expr lowest = Scalar::lowest(scores.type());
  const Expr threshold = cast(scores.type(), options.score_threshold.value_or(lowest));
  const Tensor eligible = map_elements("eligible", scores, [&](const Expr& score) {
    return choose(score > threshold, score, lowest);
  });

  // The steps cost the square of the candidates, so those below the threshold stay out.
  const Var n("n", images);
  const Var c("c", classes);
  const Var k("k", total);
  const Tensor counts =
      compute("counts", {n, c}, sum({k}, cast(DType::I64, eligible(n, c, k) > lowest)));
  const Index candidates = size_from("candidates", max(maximum({n, c}, counts(n, c)), 0));
  const TopK ranked = top_k(eligible, candidates);
  const Shape shape{images, classes, int{kMeasures}, ceil_div(candidates, kBlock) * kBlock};
  const Tensor sorted = compute("sorted_boxes", shape, [&](const Point& at) {
    const auto number = [&](int i) {
      return widen(given(at[0], ranked.positions(at[0], at[1], at[3]), i));
    };
    return select(at[3] < candidates, measure_of(number, at[2], options.is_centred), 0);
  });

  const Tensor flags = Suppression(sorted, counts, options).kept();
  const Tensor ranks = cumulative_sum(flags, 2);
  const Tensor kept = nonzero(compute("is_selected", flags.shape(), [&](const Point& at) {
    return flags(at) > 0 && Expr(at[2]) < counts(at[0], at[1]) &&
           as_i64(ranks(at)) <= within_reach(options.limit);
  }));
  return compute("selected", {kept.shape()[1], 3}, [&](const Index& i, const Index& part) {
    return select(part < 2, kept(part, i), ranked.positions(kept(0, i), kept(1, i), kept(2, i)));
  });
}

}  // namespace tilewright::ops
