#include "ir/printer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "ir/error.h"

namespace tilewright {
namespace {

enum Precedence : uint8_t { kOr, kAnd, kCompare, kShift, kSum, kProduct, kUnary, kPrimary };

struct Text {
  std::string text;
  int precedence = kPrimary;

  [[nodiscard]] std::string at_least(int wanted) const {
    return precedence >= wanted ? text : "(" + text + ")";
  }
};

Text infix(const Text& a, std::string_view sign, const Text& b, int precedence) {
  return {fmt::format("{} {} {}", a.at_least(precedence), sign, b.at_least(precedence + 1)),
          precedence};
}

std::optional<Precedence> precedence_of(Op op) {
  if (op == Op::Add || op == Op::Sub) return kSum;
  if (op == Op::Mul || op == Op::Div || op == Op::Mod) return kProduct;
  if (op == Op::ShiftLeft || op == Op::ShiftRight) return kShift;
  if (op == Op::And) return kAnd;
  if (op == Op::Or) return kOr;
  return is_comparison(op) ? std::optional(kCompare) : std::nullopt;
}

/// The loops around a statement, outermost first.
class Scope {
 public:
  void enter(const Var& var) { loops_.push_back(var); }
  void leave() { loops_.pop_back(); }

  /// A loop inside one of the same name gets a prime, as when one stage is computed in another.
  [[nodiscard]] std::string name_of(const Var& var) const {
    const auto place = std::ranges::find(loops_, var);
    if (place == loops_.end()) return var.name();
    return var.name() +
           std::string(std::ranges::count(loops_.begin(), place, var.name(), &Var::name), '\'');
  }

  /// The largest stride first, and among equal ones the outer loop's.
  [[nodiscard]] std::vector<Term> ordered(std::span<const Term> terms) const {
    const auto rank = [&](const Term& term) {
      const bool has_symbolic_stride = std::holds_alternative<atoms::Product>(term.atom->kind);
      const double stride = std::abs(static_cast<double>(term.coefficient));
      return std::tuple(!has_symbolic_stride, -stride, depth_of(Index(term.atom)));
    };
    std::vector<Term> result(terms.begin(), terms.end());
    std::ranges::sort(result, [&](const Term& a, const Term& b) {
      return rank(a) != rank(b) ? rank(a) < rank(b) : compare(a.atom, b.atom) < 0;
    });
    return result;
  }

 private:
  /// How many loops must be open to know `index`.
  [[nodiscard]] size_t depth_of(const Index& index) const {
    size_t depth = loops_.size();
    while (depth > 0 && !uses(index, loops_[depth - 1])) --depth;
    return depth;
  }

  std::vector<Var> loops_;
};

/// Prints a group of expressions. Shared operations become `lets`, so a DAG prints in linear space.
class ExprPrinter {
 public:
  /// Without a `scope`, terms stay in their normal order, which tuning records are keyed by.
  ExprPrinter(const std::vector<Expr>& roots, bool is_exact, const Scope* scope = nullptr)
      : is_exact_(is_exact), scope_(scope) {
    for (const Expr& root : roots) count(root);
  }

  std::vector<std::string> lets;

  Text print(const Expr& expr) {
    if (const auto named = names_.find(expr); named != names_.end()) return {named->second};
    Text text = match(expr.node()->kind, [&](const auto& kind) { return this->print(expr, kind); });
    constexpr size_t kShort = 24;
    if (uses_[expr] < 2 || text.text.size() <= kShort || reads_better_in_place(expr)) return text;
    const std::string name = fmt::format("${}", lets.size());
    lets.push_back(fmt::format("let {} = {}", name, text.text));
    names_.emplace(expr, name);
    return {name};
  }

  Text print(const Index& index) {
    std::optional<Text> sum;
    const auto add = [&](const Text& magnitude, bool is_negative) {
      if (sum) {
        sum = infix(*sum, is_negative ? "-" : "+", magnitude, kSum);
      } else {
        sum = is_negative ? Text{"-" + magnitude.at_least(kUnary), kUnary} : magnitude;
      }
    };
    const auto digits = [](int64_t number) {
      return Text{std::to_string(number).substr(number < 0 ? 1 : 0)};
    };
    const std::span<const Term> normal = index.terms();
    const std::vector<Term> terms =
        scope_ != nullptr ? scope_->ordered(normal) : std::vector(normal.begin(), normal.end());
    // "3 - i", not "-i + 3".
    const bool leads =
        scope_ != nullptr && index.offset() > 0 &&
        std::ranges::all_of(terms, [](const Term& term) { return term.coefficient < 0; });
    if (leads) add(digits(index.offset()), false);
    for (const bool negatives : {false, true}) {
      for (const Term& term : terms) {
        if ((term.coefficient < 0) != negatives) continue;
        const Text atom = print(term.atom);
        const bool is_unit = term.coefficient == 1 || term.coefficient == -1;
        add(is_unit ? atom : infix(atom, "*", digits(term.coefficient), kProduct), negatives);
      }
    }
    if (!leads && (index.offset() != 0 || !sum)) add(digits(index.offset()), index.offset() < 0);
    return sum.value_or(Text{});
  }

  std::string element(const Buffer& buffer, const std::vector<Index>& indices) {
    return fmt::format("{}[{}]", buffer.name(), list(indices));
  }

 private:
  /// In a nest, an element says more than a name would.
  [[nodiscard]] bool reads_better_in_place(const Expr& expr) const {
    return scope_ != nullptr && expr.node()->depth == 1;
  }

  void count(const Expr& expr) {
    if (++uses_[expr] > 1) return;
    const auto count_index = [&](const Index& index) {
      for_each_loaded(index, [&](const Expr& value) { count(value); });
    };
    match(
        expr.node()->kind, [](const Literal&) {},
        [&](const IndexValue& value) { count_index(value.index); },
        [&](const NonNegative& test) { count_index(test.index); },
        [&](const Load& read) { std::ranges::for_each(read.indices, count_index); },
        [&](const Operation& operation) {
          for (const Expr& operand : operation.operands) count(operand);
        },
        [&](const Require& check) {
          count(check.condition);
          count(check.value);
        });
  }

  template <typename T>
  std::string list(const std::vector<T>& items) {
    return join(map_each(items, [&](const T& item) { return print(item).text; }));
  }

  Text print(const Atom& atom) {
    return match(
        atom->kind,
        [&](const atoms::Variable& var) {
          return Text{scope_ != nullptr ? scope_->name_of(*Var::from(atom)) : var.name};
        },
        [&](const atoms::Loaded& loaded) { return print(Expr(loaded.value)); },
        [&](const atoms::Product& product) {
          Text text = print(product.factors.front());
          for (size_t i = 1; i < product.factors.size(); ++i) {
            text = infix(text, "*", print(product.factors[i]), kProduct);
          }
          return text;
        },
        [&](const atoms::Binary& binary) {
          const Text a = print(binary.a);
          const Text b = print(binary.b);
          if (binary.function == atoms::Function::Quotient) return infix(a, "//", b, kProduct);
          if (binary.function == atoms::Function::Remainder) return infix(a, "%", b, kProduct);
          const char* name = binary.function == atoms::Function::Min ? "min" : "max";
          if (binary.function == atoms::Function::Broadcast) name = "broadcast";
          return Text{fmt::format("{}({}, {})", name, a.text, b.text)};
        });
  }

  [[nodiscard]] Text print(const Expr& expr, const Literal& literal) const {
    const std::string text = to_string(literal.value);
    if (is_exact_) return {fmt::format("{}({})", to_string(expr.type()), text)};
    return {text, text.starts_with('-') ? kUnary : kPrimary};
  }

  Text print(const Expr& /*expr*/, const IndexValue& value) { return print(value.index); }
  Text print(const Expr& /*expr*/, const Load& read) {
    return {element(read.buffer, read.indices)};
  }

  Text print(const Expr& /*expr*/, const NonNegative& test) {
    std::vector<Term> added;
    std::ranges::copy_if(test.index.terms(), std::back_inserter(added),
                         [](const Term& term) { return term.coefficient > 0; });
    const Index positive = Index::sum(added);
    const Index negative = positive - test.index.with_offset(0);
    const bool is_upper_limit = !positive.has_axes() && !negative.is_constant();
    const Text left = print(is_upper_limit ? negative : positive);
    if (is_upper_limit)
      return infix(left, "<", print(positive + test.index.offset() + 1), kCompare);
    return infix(left, ">=", print(negative - test.index.offset()), kCompare);
  }

  Text print(const Expr& /*expr*/, const Require& check) {
    const std::string message = is_exact_ ? "" : ", " + quote(check.message);
    return {fmt::format("require({}{})", list(std::vector{check.condition, check.value}), message)};
  }

  Text print(const Expr& expr, const Operation& operation) {
    const auto& [op, operands] = operation;
    if (const auto precedence = precedence_of(op)) {
      const bool floors = op == Op::Div && !is_float(expr.type());
      const Text left = print(operands[0]);
      return infix(left, floors ? "//" : to_string(op), print(operands[1]), *precedence);
    }
    std::string name(to_string(op));
    if (op == Op::Neg || op == Op::Not)
      return {name + print(operands[0]).at_least(kPrimary), kUnary};
    if (op == Op::Cast) name = to_string(expr.type());
    if (op == Op::Bitcast) name = fmt::format("bitcast_{}", to_string(expr.type()));
    return {fmt::format("{}({})", name, list(operands))};
  }

  bool is_exact_;
  const Scope* scope_;
  std::unordered_map<Expr, int> uses_;
  std::unordered_map<Expr, std::string> names_;
};

std::string spell(const GpuOp& op, ExprPrinter& printer) {
  const auto list = [&](const std::vector<Load>& elements) {
    return join(
        map_each(elements, [&](const Load& at) { return printer.element(at.buffer, at.indices); }));
  };
  const auto call = [&](std::string_view name) {
    return fmt::format("{} = {}({}, {}){}", list(op.written), name, list(op.read), op.count,
                       op.condition.is(1) ? "" : " if " + printer.print(op.condition).text);
  };
  switch (op.kind) {
    case GpuOp::Kind::Barrier: return "barrier";
    case GpuOp::Kind::Shuffle: return call("shuffle");
    case GpuOp::Kind::Copy: return call("copy");
    case GpuOp::Kind::StartCopy: return call("start_copy");
    case GpuOp::Kind::CommitCopies: return "commit_copies";
    case GpuOp::Kind::FinishCopies: return fmt::format("finish_copies(all but {})", op.count);
    case GpuOp::Kind::LoadMatrices: return call("load_matrices");
    case GpuOp::Kind::LoadTransposed: return call("load_transposed");
    case GpuOp::Kind::MatrixProduct:
      return fmt::format("{} += mma({})", list(op.written), list(op.read));
  }
  internal_error("an unknown GPU operation");
}

std::string spell(const TileOp& op, ExprPrinter& printer) {
  const auto tiles =
      map_each(op.registers, [](int number) { return fmt::format("tile{}", number); });
  const std::string sizes =
      join(map_each(op.sizes, [&](const Index& size) { return printer.print(size).text; }));
  const std::string memory =
      op.element ? fmt::format("rows({}, {})",
                               printer.element(op.element->buffer, op.element->indices), sizes)
                 : "";
  switch (op.kind) {
    case TileOp::Kind::Configure: return fmt::format("configure_tiles({})", sizes);
    case TileOp::Kind::Zero: return tiles[0] + " = 0";
    case TileOp::Kind::Load: return tiles[0] + " = " + memory;
    case TileOp::Kind::Store: return memory + " = " + tiles[0];
    case TileOp::Kind::Multiply:
      return fmt::format("{} += {}({}, {})", tiles[0], op.instruction->name, tiles[1], tiles[2]);
  }
  internal_error("an unknown operation on tiles");
}

std::string_view prefix_of(LoopKind kind) {
  switch (kind) {
    case LoopKind::Serial: return "";
    case LoopKind::Parallel: return "parallel ";
    case LoopKind::Unrolled: return "unrolled ";
    case LoopKind::Vectorized: return "vectorized ";
    case LoopKind::Blocks: return "blocks ";
    case LoopKind::Threads: return "threads ";
    case LoopKind::Tensorized: return "tensorized ";
  }
  internal_error("unknown loop kind");
}

std::string declare(const Buffer& buffer) {
  return fmt::format("{}: {}", buffer.name(), describe_type(buffer.type(), buffer.shape()));
}

class StmtPrinter {
 public:
  std::string text;

  /// With `follows_else`, the statement is the whole of an else branch.
  void print(const Stmt& stmt, int depth, bool follows_else = false) {
    ExprPrinter printer(exprs_of(stmt), false, &scope_);
    size_t lets_shown = 0;
    const auto line = [&](const std::string& content) {
      while (lets_shown < printer.lets.size()) add_line(depth, printer.lets[lets_shown++]);
      add_line(depth, content);
    };
    const auto loop = [&](std::string_view prefix, const Var& var, const Stmt& body) {
      const std::string extent = printer.print(var.extent()).text;
      scope_.enter(var);
      line(fmt::format("{}for {} in {}:", prefix, scope_.name_of(var), extent));
      print(body, depth + 1);
      scope_.leave();
    };
    match(
        stmt.node().kind,
        [&](const Block& block) {
          for (const Stmt& part : block.statements) print(part, depth);
        },
        [&](const For& each) { loop(prefix_of(each.kind), each.var, each.body); },
        [&](const Launch& launch) { loop("launch ", launch.var, launch.body); },
        [&](const If& branch) {
          line(fmt::format("{}if {}:", follows_else ? "else " : "",
                           printer.print(branch.condition).text));
          print(branch.then, depth + 1);
          print_else(branch.otherwise, depth);
        },
        [&](const Allocate& scope) {
          line((scope.is_shared ? "allocate shared " : "allocate ") + declare(scope.buffer));
          print(scope.body, depth);
        },
        [&](const GpuOp& op) { line(spell(op, printer)); },
        [&](const TileOp& op) { line(spell(op, printer)); },
        [&](const Prefetch& hint) {
          line("prefetch " + printer.element(hint.buffer, hint.indices));
        },
        [&](const Store& store) {
          const auto target = [&](const Write& to) {
            return printer.element(to.buffer, to.indices);
          };
          const auto value = [&](const Write& to) { return printer.print(to.value).text; };
          const std::string targets = join(map_each(store.writes, target));
          line(targets + " = " + join(map_each(store.writes, value)));
        });
  }

 private:
  void add_line(int depth, const std::string& content) {
    text += std::string(static_cast<size_t>(depth) * 2, ' ') + content + "\n";
  }

  void print_else(const Stmt& stmt, int depth) {
    if (stmt.is_empty()) return;
    // A `let` cannot stand between the two words of `else if`.
    const auto* branch = stmt.as<If>();
    const bool chains = branch != nullptr && !needs_lets(branch->condition);
    if (!chains) add_line(depth, "else:");
    print(stmt, chains ? depth : depth + 1, chains);
  }

  [[nodiscard]] bool needs_lets(const Expr& expr) const {
    ExprPrinter printer({expr}, false, &scope_);
    printer.print(expr);
    return !printer.lets.empty();
  }

  Scope scope_;
};

std::string on_one_line(const Expr& expr, bool is_exact) {
  ExprPrinter printer({expr}, is_exact);
  const std::string result = printer.print(expr).text;
  printer.lets.push_back(result);
  return join(printer.lets, "; ");
}

}  // namespace

std::string to_string(const Scalar& value) {
  if (value.type() == DType::Bool) return value.is_true() ? "true" : "false";
  if (is_signed(value.type())) return std::to_string(value.integer());
  if (is_unsigned(value.type())) return std::to_string(value.bits());
  const std::string text = value.type() == DType::F64
                               ? fmt::format("{}", value.real())
                               : fmt::format("{}", static_cast<float>(value.real()));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string to_string(const Index& index) { return on_one_line(index, false); }

std::string to_string(const Shape& shape) {
  return "[" + join(map_each(shape, [](const Index& extent) { return to_string(extent); })) + "]";
}

std::string describe_type(DType type, const Shape& shape) {
  return std::string(to_string(type)) + to_string(shape);
}

std::string to_string(const Expr& expr) { return on_one_line(expr, false); }
std::string to_exact_string(const Expr& expr) { return on_one_line(expr, true); }

std::string to_string(const Stmt& stmt) {
  StmtPrinter printer;
  printer.print(stmt, 0);
  return printer.text;
}

std::string to_string(const Function& function) {
  StmtPrinter printer;
  printer.print(function.body, 1);
  return fmt::format("kernel {}({}) -> ({}):\n{}", function.name,
                     join(map_each(function.inputs, declare)),
                     join(map_each(function.outputs, declare)), printer.text);
}

}  // namespace tilewright
