#include "python/values.h"

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/prove.h"

namespace tilewright::python {
namespace {

[[noreturn]] void reject(nb::handle object, std::string_view wanted) {
  const std::string text =
      fmt::format("expected {}, but got {}", wanted, nb::inst_name(object).c_str());
  throw nb::type_error(text.c_str());
}

bool is_instance(nb::handle object, const char* module, const char* type) {
  return nb::isinstance(object, nb::module_::import_(module).attr(type));
}

Expr as_integer(const nb::int_& number) {
  if (int64_t value = 0; nb::try_cast(number, value)) return value;
  if (uint64_t value = 0; nb::try_cast(number, value)) return value;
  refuse("an integer does not fit in 64 bits; write it as a float");
}

}  // namespace

std::optional<te::Value> find_value(nb::handle object) {
  if (nb::isinstance<Expr>(object)) return nb::cast<Expr>(object);
  if (nb::isinstance<Tensor>(object)) return nb::cast<Tensor>(object);
  if (nb::isinstance<nb::bool_>(object)) return Expr(nb::cast<bool>(object));
  if (is_instance(object, "numbers", "Integral")) return as_integer(nb::int_(object));
  if (is_instance(object, "numbers", "Real")) return Expr(nb::cast<double>(nb::float_(object)));
  return std::nullopt;
}

te::Value as_value(nb::handle object) {
  if (const std::optional<te::Value> value = find_value(object)) return *value;
  reject(object, "an expression, a number or a tensor (`constant` makes one of an array)");
}

Expr as_expr(nb::handle object) {
  const std::optional<te::Value> value = find_value(object);
  if (!value) reject(object, "an expression or a number");
  const auto* tensor = std::get_if<Tensor>(&*value);
  if (tensor == nullptr) return std::get<Expr>(*value);
  if (tensor->rank() == 0) return (*tensor)();
  refuse("{} is a whole tensor, {}, but one number is needed here; index it", quote(tensor->name()),
         describe_type(tensor->type(), tensor->shape()));
}

te::Argument as_argument(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::str>(object)) return std::string(nb::borrow<nb::str>(object).c_str());
  if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object)) {
    std::vector<Expr> items;
    for (const nb::handle item : object) items.push_back(as_expr(item));
    return items;
  }
  return match(as_value(object), [](const auto& value) { return te::Argument(value); });
}

Index as_extent(nb::handle object) {
  Index extent = to_index(as_expr(object));
  if (extent.has_axes() || prove_at_most(extent, -1)) {
    refuse("a size cannot be {}; make it of numbers from 0 up and of symbolic sizes",
           to_string(extent));
  }
  return extent;
}

Var as_axis(nb::handle object) {
  if (nb::isinstance<Axis>(object)) return nb::cast<Axis>(object).var;
  refuse("{} is no axis; make one with `axis`", to_string(as_expr(object)));
}

DType as_type(const std::string& name) {
  std::vector<std::string> known;
  for (int code = 0; code <= static_cast<int>(DType::Bool); ++code) {
    const auto type = static_cast<DType>(code);
    if (name == to_string(type) || name == numpy_name(type)) return type;
    known.emplace_back(numpy_name(type));
  }
  refuse("{} is not one of the types, which are {}", quote(name), join(known));
}

}  // namespace tilewright::python
