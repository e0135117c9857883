#include "frontends/te/inference.h"

#include <set>

#include "frontends/te/limits.h"
#include "frontends/te/literals.h"
#include "te/inferred_extents.h"

namespace tilewright::te {
namespace {

/// What is known of a value's type.
struct Evidence {
  std::optional<DType> type = {};
  /// Without a type: whether a literal with a fraction or a function of floats is involved.
  bool is_real = false;

  Evidence& operator|=(const Evidence& other) {
    if (!type) type = other.type;
    is_real |= other.is_real;
    return *this;
  }
  [[nodiscard]] std::optional<DType> settled() const {
    return type || !is_real ? type : DType::F32;
  }
};

using Known = std::map<std::string, Evidence>;

class TypeFinder {
 public:
  TypeFinder(const Scope& scope, const Known& unknowns) : scope_(scope), unknowns_(unknowns) {}

  Evidence of(const syntax::Expression& expression, const Known& parameters = {}) {
    if (++parts_ > kMostInlinedParts) return {};  // Evaluating it will say so.
    return match(
        expression.kind, [](const syntax::Number& number) { return of_value(number.value); },
        [&](const syntax::Name& name) {
          return parameters.contains(name.text) ? parameters.at(name.text) : of_name(name);
        },
        [&](const syntax::Read& read) { return of_tensor(read.tensor.text); },
        [&](const syntax::Call& call) { return of_call(call, parameters); },
        [&](const syntax::Reduction& reduction) {
          return reduction.reducer.starts_with("arg") ? Evidence{DType::I64}
                                                      : of(reduction.body.front(), parameters);
        },
        [](const auto&) { return Evidence(); });
  }

 private:
  static Evidence of_value(const Expr& value) {
    return is_bare(value) ? Evidence{std::nullopt, is_float(value.type())} : Evidence{value.type()};
  }

  /// A name that is not in scope yet is an axis.
  [[nodiscard]] Evidence of_name(const syntax::Name& name) const {
    if (!scope_.has(name.text) && name.text != "pi") return {DType::I64};
    return match(
        scope_.look_up(name), [](const Expr& value) { return of_value(value); },
        [](const Tensor& tensor) {
          return Evidence{tensor.rank() == 0 ? tensor.type() : DType::I64};
        });
  }

  [[nodiscard]] Evidence of_tensor(const std::string& name) const {
    if (unknowns_.contains(name)) return unknowns_.at(name);
    const std::optional<Tensor> tensor = scope_.find_tensor(name);
    return tensor ? Evidence{tensor->type()} : Evidence();
  }

  Evidence of_call(const syntax::Call& call, const Known& parameters) {
    static const std::set<std::string> tests = {
        "==", "!=", "<", "<=", ">", ">=", "&&", "||", "!", "is_nan", "is_inf"};
    static const std::set<std::string> on_any_type = {"+",   "-",   "*",      "//",   "%",  "&",
                                                      "|",   "^",   "~",      "<<",   ">>", "min",
                                                      "max", "abs", "select", "where"};
    const std::string& name = call.function;
    const syntax::Function* own = scope_.find_function(name);
    if (own != nullptr && own->name.at < horizon_) return of_own_call(*own, call, parameters);
    if (const auto type =
            parse_dtype(name.ends_with("_sat") ? name.substr(0, name.find('_')) : name))
      return {type};
    if (tests.contains(name)) return {DType::Bool};
    if (name == "popcount") return {DType::I32};
    Evidence found{std::nullopt, !on_any_type.contains(name)};
    for (size_t i = name == "select" || name == "where" ? 1 : 0; i < call.operands.size(); ++i) {
      const Evidence operand = of(call.operands[i], parameters);
      const bool is_count = i == 1 && (name == "<<" || name == ">>");
      if (!is_count || call.operands[0].as<syntax::Number>() != nullptr) found |= operand;
    }
    return found;
  }

  Evidence of_own_call(const syntax::Function& function, const syntax::Call& call,
                       const Known& parameters) {
    if (depth_ == kDeepestCalls || call.operands.size() != function.parameters.size()) return {};
    Known arguments;
    for (size_t i = 0; i < call.operands.size(); ++i)
      arguments[function.parameters[i].text] = of(call.operands[i], parameters);
    const Offset outer = std::exchange(horizon_, function.name.at);
    ++depth_;
    const Evidence found = of(function.body, arguments);
    --depth_;
    horizon_ = outer;
    return found;
  }

  const Scope& scope_;
  const Known& unknowns_;
  Offset horizon_ = std::numeric_limits<Offset>::max();
  int depth_ = 0;
  int parts_ = 0;
};

}  // namespace

Index infer_extent(Scope& scope, const syntax::Name& axis,
                   const std::vector<const syntax::Expression*>& uses) {
  ExtentFinder finder(axis.text);
  for (const syntax::Expression* use : uses) {
    syntax::for_each_part(*use, [&](const syntax::Expression& part) {
      const auto* read = part.as<syntax::Read>();
      const std::optional<Tensor> tensor =
          read != nullptr ? scope.find_tensor(read->tensor.text) : std::nullopt;
      if (!tensor || std::ssize(read->indices) != tensor->rank()) return;
      for (size_t i = 0; i < read->indices.size(); ++i) {
        const auto* name = read->indices[i].as<syntax::Name>();
        if (name == nullptr || name->text != axis.text) continue;
        scope.source().blaming(part.at,
                               [&] { finder.note(read->tensor.text, tensor->shape()[i]); });
      }
    });
  }
  for (const SizeCheck& check : finder.checks()) scope.require(check);
  if (finder.is_known()) return finder.extent();
  // A misspelled tensor or a wrong rank is the likelier cause.
  for (const syntax::Expression* use : uses) {
    syntax::for_each_part(*use, [&](const syntax::Expression& part) {
      const auto* read = part.as<syntax::Read>();
      if (read == nullptr || scope.is_defined_later(read->tensor.text)) return;
      scope.source().blaming(part.at, [&] {
        return scope.tensor(read->tensor)(std::vector<Index>(read->indices.size()));
      });
    });
  }
  return scope.source().blaming(axis.at, [&] { return finder.extent(); });
}

std::vector<DType> infer_types(const Scope& scope, const syntax::Recurrence& block) {
  Known unknowns;
  for (const syntax::Let& let : block.lets) unknowns[let.names[0].text] = {};
  TypeFinder finder(scope, unknowns);
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const syntax::Let& let : block.lets) {
      Evidence& own = unknowns.at(let.names[0].text);
      if (own.type) continue;
      const bool was_real = own.is_real;
      own |= finder.of(let.value);
      has_changed |= own.type || own.is_real != was_real;
    }
  }
  return map_each(block.lets, [&](const syntax::Let& let) {
    return unknowns.at(let.names[0].text).settled().value_or(DType::I64);
  });
}

std::optional<DType> infer_type(const Scope& scope, const syntax::Expression& value) {
  const Known none;
  return TypeFinder(scope, none).of(value).settled();
}

}  // namespace tilewright::te
