#include "codegen/halide/export.h"

#include <algorithm>
#include <limits>

#include "codegen/halide/operations.h"
#include "codegen/halide/values.h"
#include "ir/error.h"
#include "ir/extents.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

using Values = std::vector<Halide::Expr>;

template <typename T>
std::vector<T> reversed(const std::vector<T>& items) {
  return {items.rbegin(), items.rend()};
}

void check_fits(const Stage& stage) {
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max();
  const auto check = [&](const Index& count, std::string_view unit) {
    if (estimate(count) <= kLimit) return;
    refuse("{} has {} {}, but Halide counts only to {}; split the tensor before exporting it",
           quote(stage.name()), to_string(count), unit, kLimit);
  };
  check(stage.tensor.bytes(), "bytes");
  for (const Var& axis : stage.reduced_axes()) check(axis.extent(), "steps in a reduction");
}

std::vector<Halide::Var> dimensions_of(const Buffer& tensor) {
  std::vector<Halide::Var> dimensions;
  for (int axis = tensor.rank(); axis-- > 0;) dimensions.emplace_back(fmt::format("d{}", axis));
  return dimensions;
}

Halide::Region estimates_of(const Buffer& tensor) {
  return map_each(reversed(tensor.shape()), [](const Index& extent) {
    return Halide::Range(0, static_cast<int32_t>(estimate(extent)));
  });
}

bool mentions(const Halide::Expr& value, const Halide::RDom& domain) {
  return std::ranges::any_of(domain.domain().domain(), [&](const auto& axis) {
    return Halide::Internal::expr_uses_var(value, axis.var);
  });
}

/// Halide repeats only an update that mentions its domain.
Halide::Expr repeated_over(const Halide::RDom& domain, const Halide::Expr& update,
                           const Halide::Expr& old) {
  if (!domain.defined() || mentions(update, domain)) return update;
  return select(domain[0] >= 0, update, old);
}

/// Halide 14 stores one member of a tuple before it computes the next, unless it sees the next read
/// it, and it overlooks reads inside calls such as strict_float. So each gets a read in plain view,
/// behind a condition that only LLVM folds.
Halide::Tuple update_at_once(Values updates, const Halide::Expr& first_total) {
  const Halide::Expr always = strict_float(Halide::Internal::const_true());
  for (size_t i = 1; i < updates.size(); ++i) {
    updates[i] = select(always, updates[i], cast(updates[i].type(), first_total));
  }
  return Halide::Tuple(updates);
}

/// Whether Halide's own form of argmin or argmax computes `reduce`, NaN aside.
bool finds_first_extreme(const Reduce& reduce) {
  if (reduce.reducer.name != "argmin" && reduce.reducer.name != "argmax") return false;
  const Shape steps = extents_of(reduce.reduced);
  return reduce.values.back() == Expr(ravel(as_indices(reduce.reduced), steps));
}

class Exporter {
 public:
  Exporter(const Program& program, HalideFloats floats) : floats_(floats) {
    for (const Var& size : program.sizes()) add_size(size);
    for (const Stage& stage : program.stages) {
      check_fits(stage);
      scope_.tensors[stage.tensor] =
          match(stage.definition, [&](const auto& kind) { return this->add(stage.tensor, kind); });
    }
    result.pipeline = map_each(program.outputs, [&](const Buffer& out) { return add_output(out); });
  }

  HalideExport result;

 private:
  void add_size(const Var& size) {
    Halide::Param<int32_t> parameter(names_.fresh(size.name()));
    parameter.set_estimate(static_cast<int32_t>(estimate(size)));
    scope_.vars[size] = parameter;
    result.sizes.push_back(parameter);
  }

  HalideScope::Reader add(const Buffer& tensor, const Input& /*input*/) {
    Halide::ImageParam image(halide_type(tensor.type()), tensor.rank(),
                             names_.fresh(tensor.name()));
    declare_dense(image, tensor);
    image.set_estimates(estimates_of(tensor));
    result.inputs.push_back(image);
    return [image](const Values& at) { return image(at); };
  }

  HalideScope::Reader add(const Buffer& tensor, const Constant& constant) {
    Halide::Buffer<> data = halide_view(constant.data).copy();
    data.set_name(names_.fresh(tensor.name()));
    return [data](const Values& at) { return Halide::Internal::Call::make(data, at); };
  }

  HalideScope::Reader add(const Buffer& tensor, const Map& map) {
    const Halide::Func func = start_stage(tensor, map.axes);
    func(dimensions_of(tensor)) = HalideValues(scope_, floats_).value(map.value);
    return [func](const Values& at) { return Halide::Expr(func(at)); };
  }

  HalideScope::Reader add(const Buffer& tensor, const Reduce& reduce) {
    const Halide::Func func = start_stage(tensor, reduce.axes);
    const Halide::RDom domain = start_reduction(reduce.reduced);
    if (floats_ == HalideFloats::Native && is_float(reduce.values.front().type()) &&
        !is_half(reduce.values.front().type()) && finds_first_extreme(reduce)) {
      define_search(func, dimensions_of(tensor), reduce);
    } else {
      define_fold(func, dimensions_of(tensor), reduce, domain);
    }
    return [func, member = reduce.reducer.result, type = tensor.type()](const Values& at) {
      return cast(halide_type(type), Halide::Internal::Call::make(func.function(), at, member));
    };
  }

  /// Halide takes the steps in order. One whose condition fails stores an element back unchanged.
  /// In Halide, a function's updates cannot read other functions that depend on it.
  template <typename Kind>
    requires std::same_as<Kind, Carry> || std::same_as<Kind, Scan> || std::same_as<Kind, Sort>
  static HalideScope::Reader add(const Buffer& tensor, const Kind& kind) {
    refuse("{} is {}, which cannot be exported to Halide; compute it first, and make it an input",
           quote(tensor.name()), Stage{tensor, kind}.describe_kind());
  }

  HalideScope::Reader add(const Buffer& tensor, const Scatter& scatter) {
    const Halide::Func func = start_stage(tensor, scatter.axes);
    func(dimensions_of(tensor)) = HalideValues(scope_, floats_).value(scatter.initial);
    const Halide::RDom domain = start_reduction(scatter.reduced);
    const auto if_it_holds = [&](const Expr& value, const Expr& otherwise) {
      return HalideValues(scope_, floats_)
          .value(operate(Op::Select, {scatter.condition, value, otherwise}));
    };
    Values at;
    for (size_t axis = scatter.axes.size(); axis-- > 0;) {
      // The clamp changes no target, but it bounds the region that Halide infers.
      at.push_back(scatter.is_free(axis)
                       ? scope_.vars.at(scatter.axes[axis])
                       : clamp(Halide::cast<int32_t>(if_it_holds(scatter.targets[axis], Index(0))),
                               0, size_of(tensor.shape()[axis]) - 1));
    }
    const Halide::Expr element = func(at);
    const Expr old = stand_in(tensor.type(), element);
    func(at) = repeated_over(domain, if_it_holds(scatter.updated(old), old), element);
    return [func](const Values& where) { return Halide::Expr(func(where)); };
  }

  /// An expression of ours that translates to `value`.
  Expr stand_in(DType type, const Halide::Expr& value) {
    const Buffer tensor("total", type, {});
    scope_.tensors[tensor] = [value](const Values&) { return value; };
    return load(tensor, {});
  }

  void define_fold(const Halide::Func& func, const std::vector<Halide::Var>& at,
                   const Reduce& reduce, const Halide::RDom& domain) {
    func(at) = Halide::Tuple(map_each(reduce.reducer.identities, halide_literal));
    Values totals;
    const auto stand_ins = map_each(reduce.reducer.identities, [&](const Scalar& identity) {
      totals.push_back(Halide::Internal::Call::make(func.function(), {at.begin(), at.end()},
                                                    static_cast<int>(totals.size())));
      return stand_in(identity.type(), totals.back());
    });
    HalideValues values(scope_, floats_);
    Values updates = map_each(reduce.reducer.combine(stand_ins, reduce.values),
                              [&](const Expr& update) { return values.value(update); });
    updates.front() = repeated_over(domain, updates.front(), totals.front());
    func(at) = update_at_once(updates, totals.front());
  }

  /// Halide takes the steps in order, so the first extreme wins without a test for ties.
  void define_search(const Halide::Func& func, const std::vector<Halide::Var>& at,
                     const Reduce& reduce) {
    HalideValues values(scope_, floats_);
    const Halide::Tuple next(values.value(reduce.values.front()),
                             values.coordinate(to_index(reduce.values.back())));
    func(at) = Halide::Tuple(halide_literal(reduce.reducer.identities.front()), 0);
    const Halide::Tuple best(func(at));
    const bool wants_largest = reduce.reducer.name == "argmax";
    func(at) = tuple_select(wants_largest ? next[0] > best[0] : next[0] < best[0], next, best);
  }

  Halide::Func start_stage(const Buffer& tensor, const std::vector<Var>& axes) {
    const std::vector<Halide::Var> dimensions = reversed(dimensions_of(tensor));
    for (size_t i = 0; i < axes.size(); ++i) scope_.vars[axes[i]] = dimensions[i];
    return result.stages.emplace_back(names_.fresh(tensor.name()));
  }

  Halide::RDom start_reduction(const std::vector<Var>& axes) {
    if (axes.empty()) return {};
    const std::vector<Var> inner_first = reversed(axes);
    const Halide::RDom domain(map_each(
        inner_first, [&](const Var& axis) { return Halide::Range(0, size_of(axis.extent())); }));
    for (int i = 0; i < domain.dimensions(); ++i) scope_.vars[inner_first[i]] = domain[i];
    return domain;
  }

  /// A copy, so that a schedule can keep the totals of a reduction in registers.
  Halide::Func add_output(const Buffer& tensor) {
    Halide::Func output(names_.fresh(tensor.name() + "_output"));
    const std::vector<Halide::Var> at = dimensions_of(tensor);
    output(at) = scope_.tensors.at(tensor)({at.begin(), at.end()});
    output.set_estimates(estimates_of(tensor));
    declare_dense(output.output_buffer(), tensor);
    return output;
  }

  void declare_dense(Halide::OutputImageParam buffer, const Buffer& tensor) {
    Index stride = 1;
    int dimension = 0;
    for (const Index& extent : reversed(tensor.shape())) {
      buffer.dim(dimension++).set_bounds(0, size_of(extent)).set_stride(size_of(stride));
      stride *= extent;
    }
  }

  Halide::Expr size_of(const Index& size) {
    return Halide::Internal::simplify(HalideValues(scope_, floats_).coordinate(size));
  }

  HalideFloats floats_;
  HalideScope scope_;
  NameSupply names_;
};

}  // namespace

HalideExport export_to_halide(const Program& program, HalideFloats floats) {
  return Exporter(program, floats).result;
}

Halide::Buffer<> halide_view(Array array) {
  const std::vector<int> extents(array.dims().rbegin(), array.dims().rend());
  return Halide::Buffer<>(halide_type(array.type()), array.data(), extents);
}

}  // namespace tilewright
