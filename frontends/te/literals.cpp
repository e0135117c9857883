#include "frontends/te/literals.h"

#include <algorithm>
#include <cmath>

#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright::te {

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

}  // namespace tilewright::te
