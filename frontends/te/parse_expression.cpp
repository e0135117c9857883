#include "frontends/te/parse_expression.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "frontends/te/limits.h"

namespace tilewright::te {
namespace {

using syntax::Expression;
using syntax::Labelled;

constexpr int kComparison = 3;

/// How tightly a binary operator binds, or 0 for any other token.
int precedence_of(const Token& token) {
  static const std::map<std::string_view, int> table = {
      {"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<", 3},  {"<=", 3}, {">", 3},
      {">=", 3}, {"|", 4},  {"^", 5},  {"&", 6},  {"<<", 7}, {">>", 7}, {"+", 8},
      {"-", 8},  {"*", 9},  {"/", 9},  {"//", 9}, {"%", 9}};
  const auto found = table.find(token.text);
  return found != table.end() ? found->second : 0;
}

template <typename Value>
Value number_from(std::string_view text, int prefix, auto... base) {
  Value value = 0;
  const char* last = std::to_address(text.end());
  const auto [end, error] =
      std::from_chars(std::to_address(text.begin() + prefix), last, value, base...);
  if (end != last || error == std::errc::invalid_argument)
    refuse("{} is no number; write one like 3, 0xff, 0.5 or 1e-5", quote(text));
  if (error == std::errc()) return value;
  refuse("the literal {} is out of range for every {}", text,
         std::integral<Value> ? "integer type; add .0 to make it a float"
                              : "float type; write 0 or inf");
}

Expr literal_from(std::string_view text) {
  const bool is_hex = is_hexadecimal(text);
  if (!is_hex && text.find_first_of(".eE") != std::string_view::npos)
    return number_from<double>(text, 0);
  const auto value = number_from<uint64_t>(text, is_hex ? 2 : 0, is_hex ? 16 : 10);
  return std::in_range<int64_t>(value) ? Expr(static_cast<int64_t>(value)) : Expr(value);
}

int height_of(const std::vector<Expression>& parts, const std::vector<Labelled>& labelled = {}) {
  int height = 0;
  for (const Expression& part : parts) height = std::max(height, part.height);
  for (const Labelled& part : labelled) height = std::max(height, part.value.height);
  return height + 1;
}

/// A braced list would copy the subtrees.
template <typename... Parts>
std::vector<Expression> gather(Parts... parts) {
  std::vector<Expression> all;
  (all.push_back(std::move(parts)), ...);
  return all;
}

class ExpressionParser {
 public:
  explicit ExpressionParser(TokenReader& tokens) : tokens_(tokens), source_(tokens.source()) {}

  /// An expression whose operators all bind tighter than `floor`.
  Expression expression(int floor = 0) {
    Expression left = unary();
    while (precedence_of(tokens_.peek()) > floor) {
      const Token& sign = tokens_.take();
      Expression right = expression(precedence_of(sign));
      if (precedence_of(sign) == kComparison && precedence_of(tokens_.peek()) == kComparison) {
        source_.refuse_at(tokens_.peek().at, "comparisons do not chain; write a < b && b < c");
      }
      left = make_call(sign, gather(std::move(left), std::move(right)));
    }
    return left;
  }

  std::vector<syntax::Axis> axes() {
    return tokens_.items_until("]", [&]() -> syntax::Axis {
      syntax::Name name = tokens_.name("an axis, as in i or i: 16");
      if (!tokens_.accept(":")) return {std::move(name), std::nullopt};
      Expression extent = expression();
      if (const Token& dots = tokens_.peek(); tokens_.accept("..")) {
        std::vector<Expression> ends = gather(std::move(extent));
        ends.push_back(expression());
        extent = make_call(dots, std::move(ends));
      }
      return {std::move(name), std::move(extent)};
    });
  }

 private:
  /// Every way to nest passes through here.
  Expression unary() {
    const Token& first = tokens_.peek();
    if (++nesting_ > kDeepestNesting) {
      source_.refuse_at(first.at, "this is nested more than {} deep; give parts their own 'let'",
                        kDeepestNesting);
    }
    const bool has_sign = tokens_.accept("-") || tokens_.accept("!") || tokens_.accept("~");
    Expression result = has_sign ? make_call(first, gather(unary())) : primary();
    --nesting_;
    return result;
  }

  Expression primary() {
    const Offset at = tokens_.peek().at;
    if (tokens_.sees(Token::Kind::Name)) return after_name(tokens_.take());
    if (tokens_.sees(Token::Kind::Number)) {
      const std::string_view text = tokens_.take().text;
      return {syntax::Number{source_.blaming(at, [&] { return literal_from(text); })}, at};
    }
    if (tokens_.sees(Token::Kind::String)) {
      const std::string_view text = tokens_.take().text;
      return {syntax::String{std::string(text.substr(1, text.size() - 2))}, at};
    }
    if (tokens_.accept("[")) {
      std::vector<Expression> items = list();
      const int height = height_of(items);
      return {syntax::List{std::move(items)}, at, height};
    }
    if (tokens_.accept("(")) return until_closed();
    const bool was_cut = tokens_.sees(Token::Kind::LineEnd);
    tokens_.fail("a value", was_cut ? "; a statement continues only inside brackets" : "");
  }

  Expression after_name(const Token& token) {
    syntax::Name name{std::string(token.text), token.at};
    if (tokens_.accept("(")) return call(token);
    if (!tokens_.accept("[")) return {std::move(name), token.at};
    if (sees_axes()) return reduction(token);
    std::vector<Expression> indices = list();
    if (tokens_.peek().text == "(") {
      source_.refuse_at(
          token.at, "a reduction names its axes, as in {0}[k](...) or {0}[k: 16](...)", token.text);
    }
    if (tokens_.peek().text == "[") {
      source_.refuse_at(tokens_.peek().at, "indices share one pair of brackets, as in {}[i, j]",
                        token.text);
    }
    const int height = height_of(indices);
    return {syntax::Read{std::move(name), std::move(indices)}, token.at, height};
  }

  /// Whether what follows a '[' is a list of axes, and not of indices: names, up to an extent or a
  /// body.
  [[nodiscard]] bool sees_axes() const {
    size_t ahead = 0;
    while (tokens_.sees_label(",", ahead)) ahead += 2;
    return tokens_.sees_label(":", ahead) ||
           (tokens_.sees_label("]", ahead) && tokens_.peek(ahead + 2).text == "(");
  }

  Expression reduction(const Token& reducer) {
    std::vector<syntax::Axis> reduced = axes();
    tokens_.expect("(", "'(' and the value to reduce");
    std::vector<Expression> body = gather(until_closed());
    int height = height_of(body);
    for (const syntax::Axis& axis : reduced) {
      if (axis.extent) height = std::max(height, axis.extent->height + 1);
    }
    return {syntax::Reduction{std::string(reducer.text), std::move(reduced), std::move(body)},
            reducer.at, height};
  }

  Expression call(const Token& function) {
    std::vector<Expression> operands;
    std::vector<Labelled> attributes;
    while (!tokens_.accept(")")) {
      if (tokens_.sees_label("=") || !attributes.empty()) {
        attributes.push_back(attribute(attributes));
      } else {
        operands.push_back(expression());
      }
      if (tokens_.peek().text != ")") tokens_.expect(",", "',' or ')'");
    }
    return make_call(function, std::move(operands), std::move(attributes));
  }

  Labelled attribute(const std::vector<Labelled>& earlier) {
    if (!tokens_.sees_label("=")) tokens_.fail("name=value", "; operands come before attributes");
    syntax::Name name = tokens_.name("an attribute");
    if (std::ranges::any_of(earlier, [&](const Labelled& a) { return a.name.text == name.text; })) {
      source_.refuse_at(name.at, "{} is given twice; remove one", quote(name.text));
    }
    tokens_.take();
    return {std::move(name), expression()};
  }

  std::vector<Expression> list() {
    return tokens_.items_until("]", [&] { return expression(); });
  }

  Expression until_closed() {
    Expression inner = expression();
    tokens_.expect(")", "an operator or ')'");
    return inner;
  }

  [[nodiscard]] Expression make_call(const Token& function, std::vector<Expression> operands,
                                     std::vector<Labelled> attributes = {}) const {
    const int height = height_of(operands, attributes);
    if (height > kLongestChain) {
      source_.refuse_at(function.at,
                        "this chains more than {} operations; use a reduction, or several 'let's",
                        kLongestChain);
    }
    return {syntax::Call{std::string(function.text), std::move(operands), std::move(attributes)},
            function.at, height};
  }

  TokenReader& tokens_;
  const Source& source_;
  int nesting_ = 0;
};

}  // namespace

Expression parse_expression(TokenReader& tokens) { return ExpressionParser(tokens).expression(); }

std::vector<syntax::Axis> parse_axes(TokenReader& tokens) {
  return ExpressionParser(tokens).axes();
}

}  // namespace tilewright::te
