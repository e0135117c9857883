// Scalar expressions and tensors, with Python's operators.

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include <nanobind/stl/pair.h>
#include "frontends/te/functions.h"
#include "frontends/te/library.h"
#include "frontends/te/literals.h"
#include "ir/large_stack.h"
#include "ir/printer.h"
#include "python/subscript.h"
#include "python/values.h"
#include "te/autodiff/gradients.h"
#include "te/equations.h"
#include "te/inferred_extents.h"
#include "te/ops/operands.h"
#include "te/ops/scatter.h"

namespace tilewright::python {
namespace {

using Objects = std::vector<nb::object>;

/// Python's name for each binary operator, and the kernel language's.
const std::map<std::string, std::string> kArithmetic = {
    {"add", "+"},       {"sub", "-"}, {"mul", "*"},     {"truediv", "/"},
    {"floordiv", "//"}, {"mod", "%"}, {"pow", "pow"},   {"and", "&"},
    {"or", "|"},        {"xor", "^"}, {"lshift", "<<"}, {"rshift", ">>"}};
const std::map<std::string, std::string> kComparisons = {{"eq", "=="}, {"ne", "!="}, {"lt", "<"},
                                                         {"le", "<="}, {"gt", ">"},  {"ge", ">="}};

template <typename Class>
void add_operators(nb::class_<Class>& type) {
  const auto add = [&](const std::string& name, const std::string& sign, bool is_reflected) {
    const auto apply = [=](const Class& self, nb::handle other) {
      const te::Value operand = as_value(other);
      return is_reflected ? te::call_function(sign, {operand, self})
                          : te::call_function(sign, {self, operand});
    };
    type.def(("__" + name + "__").c_str(), apply);
  };
  for (const auto& [name, sign] : kComparisons) add(name, sign, false);
  for (const auto& [name, sign] : kArithmetic) {
    add(name, sign, false);
    add("r" + name, sign, true);
  }
  for (const auto& [name, sign] :
       {std::pair{"__neg__", "-"}, {"__invert__", "~"}, {"__abs__", "abs"}}) {
    type.def(name, [sign](const Class& self) { return te::call_function(sign, {self}); });
  }
  type.def("astype", [](const Class& self, nb::handle dtype) {
    return nb::module_::import_("tilewright").attr("cast")(self, dtype);
  });
  type.def("__bool__", [](const Class& /*self*/) -> bool {
    throw nb::type_error(
        "an expression has no truth value before it runs; write select(c, a, b) for `if`, and "
        "& | ~ for `and`, `or` and `not`, and use tilewright's min and max");
  });
  type.def_prop_ro("dtype", [](const Class& self) { return as_text(numpy_name(self.type())); });
  type.attr("__hash__") =
      nb::handle(reinterpret_cast<PyObject*>(&PyBaseObject_Type)).attr("__hash__");
  type.attr("__array_ufunc__") = nb::none();  // NumPy's scalars then leave an operator to us.
}

nb::tuple shape_of(const Tensor& tensor) {
  nb::list extents;
  for (const Index& extent : tensor.shape()) {
    extents.append(extent.is_constant() ? nb::cast(extent.value()) : nb::cast(Expr(extent)));
  }
  return nb::tuple(extents);
}

Tensor make_constant(const std::string& name, const std::string& type,
                     const std::vector<int64_t>& dims, const nb::bytes& data) {
  Array array(as_type(type), dims);
  ensure(array.bytes() == data.size(), "a constant has the bytes of its shape");
  std::memcpy(array.data(), data.data(), array.bytes());
  return constant_tensor(name, array);
}

std::vector<Tensor> call_operator(const std::string& name, const nb::tuple& operands,
                                  const nb::dict& named, size_t result_count) {
  std::vector<te::Argument> arguments;
  for (const nb::handle operand : operands) arguments.push_back(as_argument(operand));
  std::map<std::string, te::Argument> others;
  for (const auto [label, value] : named) others[nb::cast<std::string>(label)] = as_argument(value);
  return run_on_large_stack(
      [&] { return te::call_operator(name, arguments, others, result_count); });
}

Tensor update(const std::string& name, const Tensor& x, const Objects& axes, const Objects& at,
              nb::handle value, const std::string& combine, nb::handle where) {
  static const std::map<std::string, ops::Combine> ways = {{"add", Op::Add},
                                                           {"mul", Op::Mul},
                                                           {"min", Op::Min},
                                                           {"max", Op::Max},
                                                           {"replace", std::nullopt}};
  if (!ways.contains(combine))
    refuse("{} is no way to combine; give add, mul, min, max or replace", quote(combine));
  return ops::update(name, x,
                     {map_each(axes, as_axis),
                      map_each(at, [](nb::handle index) { return to_index(as_expr(index)); }),
                      te::give_type(as_expr(value), x.type()), ways.at(combine), as_expr(where)});
}

void bind_classes(nb::module_& module) {
  nb::class_<Expr> expr(module, "Expr", "A scalar: an index, an element, or arithmetic on those.");
  add_operators(expr);
  expr.def("__repr__", [](const Expr& self) {
    return as_text(run_on_large_stack([&] { return to_string(self); }));
  });

  const nb::class_<Axis, Expr> axis(module, "Axis", "An index that can be reduced over.");

  nb::class_<Tensor> tensor(module, "Tensor", "An input, a constant, or a definition.");
  add_operators(tensor);
  tensor.def_prop_ro("name", [](const Tensor& self) { return as_text(self.name()); })
      .def_prop_ro("shape", shape_of)
      .def("__getitem__", subscript, nb::arg().none())
      .def_prop_ro(
          "T",
          [](const Tensor& self) { return te::call_operator("transpose", {self}, {}, 1).front(); })
      .def(
          "__matmul__",
          [](const Tensor& self, const Tensor& other) {
            return te::call_operator("matmul", {self, other}, {}, 1).front();
          },
          nb::is_operator())
      .def("__repr__", [](const Tensor& self) {
        return as_text(self.name() + ": " + describe_type(self.type(), self.shape()));
      });
  tensor.attr("__iter__") = nb::none();  // Python would index it for ever.
}

}  // namespace

void bind_expressions(nb::module_& module) {
  bind_classes(module);
  module.def("size", [](const std::string& name, int64_t estimated) {
    if (estimated < 0) refuse("the estimate of {} cannot be negative", quote(name));
    return Expr(Index(Var::size(name, estimated)));
  });
  module.def("inferred", [] { return Expr(inferred()); });
  module.def("axis", [](const std::string& name, nb::handle start, nb::handle stop) {
    // The range of a reduced axis may depend on other axes and on data.
    const auto end_at = [](nb::handle end) {
      const Expr value = as_expr(end);
      return to_index(ops::depends_on_data(value) && byte_size(value.type()) == 8
                          ? ops::within_reach(value)
                          : value);
    };
    const Index first = end_at(start);
    const Index count = end_at(stop) - first;
    if (count.has_axes()) return Axis(Var(name, count), first);
    return Axis(Var(name, first == 0 ? as_extent(stop) : max(count, 0)), first);
  });
  module.def("placeholder",
             [](const std::string& name, const std::string& type, const Objects& shape) {
               return placeholder(name, as_type(type), map_each(shape, as_extent));
             });
  module.def("constant", make_constant);
  module.def(
      "compute",
      [](const std::string& name, const Objects& axes, nb::handle value) {
        return compute(name, map_each(axes, as_axis), te::give_type(as_expr(value)));
      },
      nb::arg(), nb::arg(), nb::arg().none());
  module.def("reduce", [](const std::string& name, const Objects& axes, nb::handle value) {
    const Expr result =
        te::find_reduction(name)(map_each(axes, as_axis), te::give_type(as_expr(value)));
    // The position of an extreme along one axis is that axis's value.
    return name.starts_with("arg") && axes.size() == 1 ? result + nb::cast<Axis>(axes[0]).first
                                                       : result;
  });
  module.def("solve_recurrence", [](const std::vector<std::pair<Tensor, Tensor>>& pairs) {
    return solve_recurrence(
        map_each(pairs, [](const auto& pair) { return Equation{pair.first, pair.second}; }));
  });
  module.def("update", update);
  module.def("call_function", [](const std::string& name, const Objects& operands) {
    return te::call_function(name, map_each(operands, as_value));
  });
  module.def("cast", [](nb::handle value, const std::string& type, bool saturates) {
    const DType to = as_type(type);
    return te::call_function(
        fmt::format("{}{}", to_string(to), saturates && is_integer(to) ? "_sat" : ""),
        {as_value(value)});
  });
  module.def("call_operator", call_operator);
  module.def("operator_names", [] {
    return map_each(te::all_operators(), [](const auto& entry) { return entry.first; });
  });
  module.def("gradients", gradients);
}

}  // namespace tilewright::python
