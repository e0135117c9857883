#include "python/output_shapes.h"

#include <unordered_map>

#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright::python {
namespace {

class SizeEvaluator {
 public:
  explicit SizeEvaluator(nb::dict functions) : functions_(std::move(functions)) {}

  void bind(const Port& input, nb::handle shape) {
    const Shape& extents = input.tensor.shape();
    if (nb::len(shape) != extents.size()) {
      refuse("input {} has the rank {}, but {} is expected", quote(input.name), nb::len(shape),
             describe_type(input.tensor.type(), extents));
    }
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      if (const std::optional<Var> size = extents[axis].as_var())
        sizes_.try_emplace(*size, nb::object(shape[axis]));
    }
  }

  nb::object evaluate(const Index& index) {
    nb::object total = nb::int_(index.offset());
    for (const auto& [coefficient, atom] : index.terms())
      total = total + (evaluate(atom) * nb::int_(coefficient));
    return total;
  }

 private:
  nb::object evaluate(const Atom& atom) {
    return match(
        atom->kind,
        [&](const atoms::Variable&) {
          const auto [entry, is_new] = sizes_.try_emplace(*Var::from(atom));
          if (is_new) entry->second = functions_["new"]();
          return entry->second;
        },
        [&](const atoms::Product& product) {
          nb::object total = nb::int_(1);
          for (const Atom& factor : product.factors) total = total * evaluate(factor);
          return total;
        },
        [&](const atoms::Binary& binary) {
          const nb::object a = evaluate(binary.a);
          return apply(binary.function, a, evaluate(binary.b));
        },
        [](const atoms::Loaded&) -> nb::object { internal_error("a shape loads no data"); });
  }

  nb::object apply(atoms::Function function, const nb::object& a, const nb::object& b) {
    const nb::int_ zero(0);
    switch (function) {
      case atoms::Function::Quotient: return b.equal(zero) ? b : a.floor_div(b);
      case atoms::Function::Remainder: return a - (apply(atoms::Function::Quotient, a, b) * b);
      case atoms::Function::Min: return functions_["min"](a, b);
      case atoms::Function::Max: return functions_["max"](a, b);
      case atoms::Function::Broadcast: break;
    }
    return a.equal(nb::int_(1)) ? b : a;
  }

  nb::dict functions_;
  std::unordered_map<Var, nb::object> sizes_;
};

}  // namespace

nb::list output_shapes(const Pipeline& pipeline, const nb::list& input_shapes,
                       const nb::dict& functions) {
  const Model& model = pipeline.model();
  SizeEvaluator sizes(functions);
  for (size_t i = 0; i < model.inputs.size(); ++i) sizes.bind(model.inputs[i], input_shapes[i]);
  nb::list shapes;
  for (const Port& output : model.outputs) {
    nb::list shape;
    for (const Index& extent : output.tensor.shape()) shape.append(sizes.evaluate(extent));
    shapes.append(shape);
  }
  return shapes;
}

}  // namespace tilewright::python
