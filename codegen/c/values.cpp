#include "codegen/c/values.h"

#include <unordered_set>

#include "codegen/c/operations.h"
#include "ir/error.h"

namespace tilewright::c {
namespace {

/// Longer text gets a temporary, which also bounds how deep parentheses nest.
constexpr size_t kLongestInLine = 90;
/// The nodes that the two sides of a `?:` may have.
constexpr int kMostNodesInLine = 8;

std::vector<Expr> children_of(const Expr& expr) {
  using List = std::vector<Expr>;
  return match(
      expr.node()->kind, [](const Literal&) { return List{}; },
      [](const IndexValue& value) {
        const atoms::Binary* binary = as_binary(value.index);
        if (binary == nullptr) return parts_of(value.index);
        List parts = parts_of(binary->a);
        append(parts, parts_of(binary->b));
        return parts;
      },
      [](const NonNegative& test) { return parts_of(test.index); },
      [](const Load& read) { return parts_of(read.indices.front()); },
      [](const Operation& operation) { return operation.operands; },
      [](const Require& check) { return List{check.condition, check.value}; });
}

bool is_word(const Expr& expr) {
  const auto* value = expr.as<IndexValue>();
  return expr.as<Literal>() != nullptr || (value != nullptr && value->index.as_var());
}

/// The nodes that evaluating `expr` is sure to evaluate, operands first.
void list_certain(const Expr& expr, std::unordered_set<Expr>& seen, std::vector<Expr>& nodes) {
  if (!seen.insert(expr).second) return;
  const auto* select = expr.operands_of(Op::Select);
  for (const Expr& child : select != nullptr ? std::vector{select->front()} : children_of(expr)) {
    list_certain(child, seen, nodes);
  }
  nodes.push_back(expr);
}

bool is_accumulation(const Write& write) {
  const auto* operands = write.value.operands_of(Op::Fma);
  return operands != nullptr && !is_half(write.value.type()) &&
         operands->back() == load(write.buffer, write.indices);
}

}  // namespace

ValueWriter::ValueWriter(Code& code, Names& names, std::vector<std::string>& checks)
    : code_(&code), names_(names), checks_(checks), indices_(names, [this](const Expr& part) {
        Fragment text = spell(part);
        // A choice between literals would be an int.
        if (text.binding != Binding::Choice) return text;
        return Fragment{"(int64_t)" + text.at(Binding::Primary), Binding::Prefix};
      }) {}

void ValueWriter::write(const Store& store) {
  for (const Write& write : store.writes) {
    count_uses(write.value);
    count_uses(write.indices.front());
    if (is_accumulation(write)) accumulations_.push_back(write.value);
  }
  const bool is_single = store.writes.size() == 1;
  const auto lines = map_each(store.writes, [&](const Write& write) {
    const Fragment value = is_single && !is_shared(write.value) && !is_word(write.value)
                               ? spell_node(write.value)
                               : spell_as_name(write.value);
    const Fragment position = indices_.position(write.indices.front());
    return fmt::format("{}[{}] = {};", names_.written(write.buffer), position.text, value.text);
  });
  for (const std::string& line : lines) code_->add(line);
}

Fragment ValueWriter::write_condition(const Expr& condition) {
  count_uses(condition);
  return spell_node(condition);
}

Fragment ValueWriter::write_extent(const Index& extent) {
  count_uses(extent);
  return indices_.position(extent);
}

void ValueWriter::count_uses(const Expr& expr) {
  if (uses_[expr]++ > 0) return;
  for (const Expr& child : children_of(expr)) count_uses(child);
}

void ValueWriter::count_uses(const Index& index) {
  for (const Expr& part : parts_of(index)) count_uses(part);
}

bool ValueWriter::is_shared(const Expr& expr) const { return !is_word(expr) && uses_.at(expr) > 1; }

Fragment ValueWriter::spell(const Expr& expr) {
  if (is_shared(expr) || named_.contains(expr)) return spell_as_name(expr);
  const Fragment value = spell_node(expr);
  return value.text.size() > kLongestInLine && !is_in_line_ ? declare(expr, value) : value;
}

Fragment ValueWriter::spell_as_name(const Expr& expr) {
  if (const auto found = named_.find(expr); found != named_.end()) return found->second;
  return is_word(expr) ? spell_node(expr) : declare(expr, spell_node(expr));
}

Fragment ValueWriter::declare(const Expr& expr, const Fragment& value) {
  if (is_identifier(value.text)) return named_[expr] = value;
  const std::string name = names_.temporary();
  code_->add(fmt::format("const {} {} = {};", value_type(expr.type()), name, value.text));
  return named_[expr] = {name};
}

Fragment ValueWriter::spell_node(const Expr& expr) {
  return match(
      expr.node()->kind,
      [&](const Literal& number) { return literal(number.value.cast(expr.type())); },
      [&](const IndexValue& value) {
        const atoms::Binary* binary = as_binary(value.index);
        return binary != nullptr ? indices_.binary(*binary) : indices_.value(value.index);
      },
      [&](const NonNegative& test) { return indices_.is_non_negative(test.index); },
      [&](const Load& read) {
        const Fragment position = indices_.position(read.indices.front());
        const Fragment element{fmt::format("{}[{}]", names_.read(read.buffer), position.text)};
        return expr.type() == DType::Bool ? spell_cast(DType::Bool, DType::U8, element) : element;
      },
      [&](const Operation& operation) { return spell_node(expr, operation); },
      [&](const Require& check) { return spell_check(check); });
}

Fragment ValueWriter::spell_node(const Expr& expr, const Operation& operation) {
  if (operation.op == Op::Select) return spell_select(expr);
  // With both sides computed beforehand, a compiler can choose without a branch.
  const bool names_operands = operation.op == Op::Choose && !is_in_line_;
  const std::vector<Fragment> operands = map_each(operation.operands, [&](const Expr& operand) {
    return names_operands ? spell_as_name(operand) : spell(operand);
  });
  const DType from = operation.operands.back().type();
  if (contains(accumulations_, expr)) return call_helper("accumulate", from, operands);
  switch (operation.op) {
    case Op::Choose: return spell_choice(operands[0], operands[1], operands[2]);
    case Op::Cast: return spell_cast(expr.type(), from, operands[0]);
    case Op::Bitcast: return spell_bitcast(expr.type(), from, operands[0]);
    default: return spell_operation(operation.op, from, operands);
  }
}

Fragment ValueWriter::spell_check(const Require& check) {
  const Fragment holds = spell_as_name(check.condition);
  const Fragment value = spell(check.value);
  add_once(checks_, check.message);
  const auto number = std::ranges::find(checks_, check.message) - checks_.begin() + 1;
  code_->add(fmt::format("if (!{}) {} = {};", holds.text, kFailedCheck, number));
  return spell_choice(holds, value, literal(Scalar::from_integer(check.value.type(), 0)));
}

Fragment ValueWriter::spell_select(const Expr& select) {
  const std::vector<Expr>& operands = *select.operands_of(Op::Select);
  if (!is_in_line_) name_common_parts(operands[1], operands[2]);
  int budget = kMostNodesInLine;
  if (fits_in_line(operands[1], budget) && fits_in_line(operands[2], budget)) {
    const Fragment condition = spell(operands[0]);
    const bool was_in_line = std::exchange(is_in_line_, true);
    const std::vector sides{spell(operands[1]), spell(operands[2])};
    is_in_line_ = was_in_line;
    return spell_choice(condition, sides[0], sides[1]);
  }
  const std::string result = names_.temporary();
  code_->add(fmt::format("{} {};", value_type(select.type()), result));
  write_branches(result, select);
  return {result};
}

/// Whether `expr` is small, and needs no statement.
bool ValueWriter::fits_in_line(const Expr& expr, int& budget) const {
  if (is_word(expr) || named_.contains(expr)) return true;
  if (--budget < 0 || is_shared(expr) || expr.as<Require>() != nullptr) return false;
  return std::ranges::all_of(children_of(expr),
                             [&](const Expr& child) { return fits_in_line(child, budget); });
}

/// What both sides need comes before the branch, or a chain of selects would double at each link.
void ValueWriter::name_common_parts(const Expr& a, const Expr& b) {
  std::unordered_set<Expr> in_a;
  std::unordered_set<Expr> in_b;
  std::vector<Expr> nodes;
  list_certain(a, in_a, nodes);
  list_certain(b, in_b, nodes);
  for (const Expr& node : nodes) {
    if (in_a.contains(node) && in_b.contains(node) && is_shared(node)) spell_as_name(node);
  }
}

void ValueWriter::write_branches(const std::string& result, const Expr& select) {
  const std::vector<Expr>& operands = *select.operands_of(Op::Select);
  const auto write_side = [&](const Expr& side) {
    Code branch;
    Code* const outer_code = std::exchange(code_, &branch);
    auto outer_names = named_;
    if (const auto* inner = side.operands_of(Op::Select); inner != nullptr && !is_shared(side)) {
      name_common_parts((*inner)[1], (*inner)[2]);
      write_branches(result, side);
    } else {
      branch.add(fmt::format("{} = {};", result, spell(side).text));
    }
    named_ = std::move(outer_names);
    code_ = outer_code;
    return branch;
  };
  const Fragment condition = spell(operands[0]);
  const Code then = write_side(operands[1]);
  code_->add_if(condition.text, then, write_side(operands[2]));
}

}  // namespace tilewright::c
