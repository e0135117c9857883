#include "te/ops/suppression.h"

#include "te/ops/broadcast.h"
#include "te/ops/selection.h"
#include "te/ops/top_k.h"

namespace tilewright::ops {
namespace {

/// What has become of a box so far.
enum class Fate : uint8_t { Dropped, Open, Kept };

Expr fate(Fate value) { return Scalar::from_integer(DType::U8, static_cast<int64_t>(value)); }

struct Side {
  Expr low;
  Expr high;
};

/// `box` holds the first three indices of `boxes`.
Side side_of(const Tensor& boxes, const Point& box, int axis, bool is_centred) {
  const Expr a = boxes(box[0], box[1], box[2], axis);
  const Expr b = boxes(box[0], box[1], box[2], axis + 2);
  return is_centred ? Side{a - b / 2, a + b / 2} : Side{min(a, b), max(a, b)};
}

Expr overlap(const Tensor& boxes, const Point& one, const Point& other, bool is_centred) {
  Expr shared = constant(boxes.type(), 1);
  Expr one_area = shared;
  Expr other_area = shared;
  for (const int axis : {0, 1}) {
    const Side a = side_of(boxes, one, axis, is_centred);
    const Side b = side_of(boxes, other, axis, is_centred);
    shared = shared * max(min(a.high, b.high) - max(a.low, b.low), 0);
    one_area = one_area * (a.high - a.low);
    other_area = other_area * (b.high - b.low);
  }
  return choose(shared > 0, shared / (one_area + other_area - shared), 0);
}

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
  const Expr most = maximum({n, c}, sum({k}, cast(DType::I64, eligible(n, c, k) > lowest)));
  const Index candidates = size_from("candidates", max(most, 0));
  const Index steps =
      size_from("steps", min(max(within_reach(options.limit), 0), Expr(candidates)));
  const TopK ranked = top_k(eligible, candidates);
  const Tensor sorted =
      compute("sorted_boxes", {images, classes, candidates, 4}, [&](const Point& at) {
        return widen(given(at[0], ranked.positions(at[0], at[1], at[2]), at[3]));
      });

  // Each step keeps the first open box, and drops those that it overlaps.
  const Var step("step", steps);
  const Var box("box", candidates);
  const auto next = [&](const Tensor& before) {
    const Var each("each", candidates);
    const Expr is_open = equal(before(step, n, c, each), fate(Fate::Open));
    const Tensor first = compute("first_open", {step, n, c},
                                 minimum({each}, choose(is_open, Index(each), candidates)));
    const Index best = to_index(first(step, n, c));
    const Expr is_covered = select(in_range(best, candidates),
                                   overlap(sorted, {n, c, best}, {n, c, box}, options.is_centred) >
                                       cast(sorted.type(), options.most_overlap),
                                   false);
    const Expr old = before(step, n, c, box);
    return compute("next_fates", {step, n, c, box},
                   choose(equal(best, box), fate(Fate::Kept),
                          choose(best < box && is_covered, fate(Fate::Dropped), old)));
  };
  const Expr start =
      choose(ranked.values(n, c, box) > lowest, fate(Fate::Open), fate(Fate::Dropped));
  const Tensor fates = scan("fates", {step, n, c, box}, 0, start, next);
  const Tensor kept = nonzero(
      compute("is_kept", {n, c, box},
              select(steps >= 1, equal(fates(steps - 1, n, c, box), fate(Fate::Kept)), false)));
  return compute("selected", {kept.shape()[1], 3}, [&](const Index& i, const Index& part) {
    return select(part < 2, kept(part, i), ranked.positions(kept(0, i), kept(1, i), kept(2, i)));
  });
}

}  // namespace tilewright::ops
