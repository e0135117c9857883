#include "frontends/te/literals.h"

#include <algorithm>
#include <cmath>

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/generate.h"

namespace tilewright::te {
namespace {

bool is_literal(const Expr& value) { return value.as<Literal>() != nullptr; }

}  // namespace

bool is_bare(const Expr& value) {
  const auto* literal = value.as<Literal>();
  return literal != nullptr && literal->is_bare;
}

Expr give_type(const Expr& value, std::optional<DType> type) {
  if (!is_bare(value)) return value;
  const DType wanted = type.value_or(value.type());
  const Scalar& written = value.as<Literal>()->value;
  const Scalar converted = written.cast(wanted);
  const auto refuse_as = [&](std::string_view problem, std::string_view remedy) {
    const std::string text =
        is_float(written.type()) ? fmt::format("{:#}", written.real()) : to_string(written);
    refuse("the literal {} {} {}; {}", text, problem, to_string(wanted), remedy);
  };
  if (is_float(wanted)) {
    if (std::isinf(converted.real()) && !std::isinf(written.real())) {
      refuse_as("is out of range for", "use a wider type, or write inf");
    }
  } else if (wanted == DType::Bool) {
    refuse_as("is no", "write true or false, or convert the other operand, as in i32(...)");
  } else if (is_float(written.type())) {
    refuse_as("is no", "write an integer, or convert the other operand, as in f32(...)");
  } else if (converted.integer() != written.integer() || converted.real() != written.real()) {
    refuse_as("is out of range for", "use a wider type");
  }
  return converted;
}

std::optional<DType> common_type(std::span<const Expr> values) {
  const auto firm = std::ranges::find_if_not(values, is_bare);
  if (firm != values.end()) return firm->type();
  return std::ranges::any_of(values, is_float, &Expr::type) ? std::optional(DType::F32)
                                                            : std::nullopt;
}

Tensor tensor_of(const std::vector<int64_t>& dims, const std::vector<Expr>& written,
                 std::optional<DType> wanted) {
  if (!wanted || !std::ranges::all_of(written, is_bare)) wanted = common_type(written);
  const DType type = wanted.value_or(DType::I64);
  const auto elements = map_each(written, [&](const Expr& one) { return give_type(one, type); });
  for (const Expr& element : elements) {
    if (element.type() == type) continue;
    refuse("this list holds both {} and {}; convert them to one type", to_string(type),
           to_string(element.type()));
  }
  if (std::ranges::all_of(elements, is_literal)) {
    Array array(type, dims);
    for (int64_t i = 0; i < array.size(); ++i) array.set(i, elements[i].as<Literal>()->value);
    return constant_tensor("list", array);
  }
  const auto is_size = [](const Expr& one) { return is_literal(one) || one.as<IndexValue>(); };
  if (dims.size() != 1 || !std::ranges::all_of(elements, is_size)) {
    refuse("a list holds numbers, or one row of sizes; join other values with concat");
  }
  return ops::size_vector(map_each(elements, to_index));
}

}  // namespace tilewright::te
