// Operators that pick or place elements by their positions.
#include <algorithm>

#include "frontends/tensorflow/converters.h"
#include "ir/error.h"
#include "te/ops/broadcast.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/dynamic_slice.h"
#include "te/ops/elementwise.h"
#include "te/ops/generate.h"
#include "te/ops/reshape.h"
#include "te/ops/scatter.h"
#include "te/ops/selection.h"
#include "te/ops/strict_slice.h"
#include "te/ops/suppression.h"

namespace tilewright::tensorflow {
namespace {

/// A size of -1 reaches the end of its axis.
Tensor slice(Call& call) {
  const Tensor x = call.input(0);
  const Shape first = ops::sizes_from("first", call.values(1, "begin", x.rank()), 0);
  std::vector<Expr> sizes = call.values(2, "size", x.rank());
  for (int i = 0; i < x.rank(); ++i) {
    if (!sizes[i].is(-1) && !ops::depends_on_data(sizes[i])) continue;
    sizes[i] = choose(equal(sizes[i], -1), Expr(x.shape()[i] - first[i]), sizes[i]);
  }
  return ops::crop(x, first, ops::sizes_from("length", sizes));
}

/// Removes `axis`. A negative position counts from the end.
Tensor take_one(const Tensor& x, const Expr& position, int64_t axis) {
  if (!ops::depends_on_data(position)) return ops::take(x, to_index(position), axis);
  return ops::take(x, compute("position", std::vector<Var>(), position), axis);
}

/// The entries are those of a Python subscript. Bit i of each mask says whether entry i is an
/// ellipsis, a new axis or a single position, and whether it leaves out its begin or its end.
Tensor strided_slice(Call& call) {
  constexpr size_t kMostEntries = 32;
  const Tensor x = call.input(0);
  const std::vector<Expr> begins = call.values(1, "begin");
  const std::vector<Expr> ends = call.values(2, "end", begins.size());
  const std::vector<Expr> steps = call.values(3, "strides", begins.size());
  if (begins.size() > kMostEntries) {
    refuse("there are {} entries, but the masks have {} bits; give fewer", begins.size(),
           kMostEntries);
  }
  const auto has = [&](const std::string& mask, size_t i) {
    return ((static_cast<uint64_t>(call.integer(mask + "_mask", 0)) >> i) & 1U) != 0;
  };
  int64_t ellipses = 0;
  int64_t skipped = x.rank();  // The axes that the ellipsis stands for.
  for (size_t i = 0; i < begins.size(); ++i) {
    ellipses += has("ellipsis", i) ? 1 : 0;
    skipped -= has("ellipsis", i) || has("new_axis", i) ? 0 : 1;
  }
  if (ellipses > 1) refuse("'ellipsis_mask' marks {} entries; mark at most one", ellipses);
  if (skipped < 0) {
    refuse("{} axes are sliced, but the input has {}; give fewer", x.rank() - skipped, x.rank());
  }

  std::vector<ops::DynamicRange> ranges;
  std::vector<std::pair<int64_t, Expr>> positions;
  ops::Axes added;
  int64_t axis = 0;
  for (size_t i = 0; i < begins.size(); ++i) {
    const int64_t left = axis - std::ssize(positions);  // Its number once those are gone.
    if (has("ellipsis", i)) {
      axis += skipped;
    } else if (has("new_axis", i)) {
      added.push_back(left + std::ssize(added));
    } else if (has("shrink_axis", i)) {
      positions.emplace_back(left, begins[i]);
      ++axis;
    } else {
      const Expr far = choose(steps[i] > 0, Index(ops::kBeyondAnyAxis), -ops::kBeyondAnyAxis);
      const Expr begin = has("begin", i) ? -far : begins[i];
      ranges.push_back({axis++, begin, has("end", i) ? far : ends[i], steps[i]});
    }
  }
  std::erase_if(ranges, [](const ops::DynamicRange& range) {
    return range.step.is(1) && range.start.is(-ops::kBeyondAnyAxis) &&
           range.end.is(ops::kBeyondAnyAxis);
  });
  Tensor result = ranges.empty() ? x : ops::dynamic_slice(x, ranges, ops::EarlyStart::GivesNothing);
  for (const auto& [from, position] : positions) result = take_one(result, position, from);
  return ops::unsqueeze(result, added);
}

Tensor gather(Call& call) {
  const Tensor indices = call.input(1);
  const int64_t batch_axes = call.integer("batch_dims", 0);
  return ops::take_batched(call.input(0), indices,
                           call.op() == "Gather" ? 0 : call.number(2, "axis"),
                           batch_axes < 0 ? batch_axes + indices.rank() : batch_axes);
}

ops::BadIndices policy_of(const Call& call) {
  const bool skips =
      call.choice("bad_indices_policy", {"", "DEFAULT", "ERROR", "IGNORE"}, "") == "IGNORE";
  return skips ? ops::BadIndices::Skip : ops::BadIndices::Fail;
}

Tensor points(Call& call, size_t position) {
  const Tensor indices = call.input(position);
  return policy_of(call) == ops::BadIndices::Skip ? indices : ops::without_negatives(indices);
}

Tensor gather_nd(Call& call) {
  return ops::take_points(call.input(0), points(call, 1), 0, policy_of(call));
}

Converter scatter_into(ops::Combine combine) {
  return [combine](Call& call) {
    return ops::scatter_points(call.input(0), points(call, 1), call.input(2), combine,
                               policy_of(call));
  };
}

Tensor scatter_into_zeros(Call& call) {
  const Tensor updates = call.input(1);
  const Tensor zeros = ops::full(ops::sizes_from("size", call.values(2, "shape")),
                                 Scalar::from_integer(updates.type(), 0));
  return ops::scatter_points(zeros, points(call, 0), updates,
                             updates.type() == DType::Bool ? Op::Max : Op::Add, policy_of(call));
}

/// A negative index marks nothing, like one that is too large.
Tensor one_hot(Call& call) {
  const Index depth = ops::sizes_from("depth", {call.value(1, "depth")}).front();
  const Tensor indices = ops::map_elements("indices", call.input(0), [&](const Expr& index) {
    return choose(as_i64(index) < 0, depth, as_i64(index));
  });
  const Tensor values =
      ops::concat({ops::reshape(call.input(3), {1}), ops::reshape(call.input(2), {1})}, 0);
  return ops::one_hot(indices, depth, values, call.integer("axis", -1));
}

Tensor reverse_sequence(Call& call) {
  return ops::reverse_sequences(call.input(0), call.input(1), call.integer("seq_dim"),
                                call.integer("batch_dim", 0));
}

/// A negative count keeps that whole triangle.
Tensor band_part(Call& call) {
  Tensor band = call.input(0);
  ops::expect_least_rank(band, 2, "the input");
  for (const bool is_below : {true, false}) {
    Expr count = is_below ? call.value(1, "num_lower") : call.value(2, "num_upper");
    count = choose(count < 0, ops::kBeyondAnyAxis, ops::within_reach(count));
    if (count.is(ops::kBeyondAnyAxis)) continue;
    const Index diagonals = ops::sizes_from("diagonals", {count}).front();
    band = ops::triangle(band, /*upper=*/is_below, is_below ? -diagonals : diagonals);
  }
  return band;
}

Tensor where(Call& call) { return ops::transpose(ops::nonzero(call.input(0)), {1, 0}); }

/// The positions of the boxes that stay. Later versions add their scores, and their count.
Results suppress(Call& call) {
  const Tensor boxes = call.input(0);
  const Tensor scores = call.input(1);
  ops::SuppressionOptions options{.limit = call.value(2, "max_output_size")};
  const auto number = [&](size_t position, std::string_view role) {
    return call.scalar(position, role, call.input(position).type());
  };
  options.most_overlap =
      call.input_count() > 3 ? number(3, "iou_threshold") : call.real("iou_threshold", 0.5);
  if (call.input_count() > 4) options.score_threshold = number(4, "score_threshold");
  if (call.input_count() > 5 && !number(5, "soft_nms_sigma").is(0))
    refuse("soft suppression is not supported; export the graph with a 'soft_nms_sigma' of 0");
  const Tensor kept =
      ops::non_max_suppression(ops::unsqueeze(boxes, {0}), ops::unsqueeze(scores, {0, 1}), options);
  const Index count = kept.shape()[0];
  const Tensor positions = ops::take(kept, Index(2), 1);
  std::vector<Tensor> results{ops::cast(positions, DType::I32)};
  if (call.op().ends_with("V5")) results.push_back(ops::take(scores, positions));
  if (call.flag("pad_to_max_output_size")) {
    const Index most = ops::sizes_from("most", {options.limit}).front();
    for (Tensor& result : results) {
      result = compute("padded", {most},
                       [&](const Index& i) { return select(i < count, result(i), 0); });
    }
  }
  results.push_back(compute("count", std::vector<Var>(), cast(DType::I32, count)));
  return results;
}

}  // namespace

Converters pick_converters() {
  return {
      {"Gather", gather},
      {"GatherNd", gather_nd},
      {"GatherV2", gather},
      {"MatrixBandPart", band_part},
      {"NonMaxSuppression", suppress},
      {"NonMaxSuppressionV2", suppress},
      {"NonMaxSuppressionV3", suppress},
      {"NonMaxSuppressionV4", suppress},
      {"NonMaxSuppressionV5", suppress},
      {"OneHot", one_hot},
      {"ReverseSequence", reverse_sequence},
      {"ScatterNd", scatter_into_zeros},
      {"Slice", slice},
      {"StridedSlice", strided_slice},
      {"TensorScatterAdd", scatter_into(Op::Add)},
      {"TensorScatterMax", scatter_into(Op::Max)},
      {"TensorScatterMin", scatter_into(Op::Min)},
      {"TensorScatterUpdate", scatter_into(std::nullopt)},
      {"Where", where},
  };
}

}  // namespace tilewright::tensorflow
