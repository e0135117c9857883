// What the names in a kernel file stand for.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "frontends/te/syntax.h"
#include "te/tensor.h"

namespace tilewright::te {

/// The names that a statement defines, without the sizes that an input brings in.
std::vector<syntax::Name> names_of(const syntax::Statement& statement);

class Scope {
 public:
  /// An axis, a size and a named number are all scalars.
  using Meaning = std::variant<Expr, Tensor>;

  /// Starts with inf, nan, true and false, and with pi unless the file takes that name. `file` only
  /// serves to explain a name used too early.
  Scope(const Source& source, const syntax::File& file);

  [[nodiscard]] const Source& source() const { return source_; }

  /// `kind` is for messages: "an axis".
  void define(const syntax::Name& name, std::string_view kind, Meaning meaning);
  /// A tensor whose type and shape are not worked out yet. Any use of it is refused.
  void define_unknown_tensor(const syntax::Name& name);
  /// An axis may share its name with a tensor that has axes: `w[c]` is then a read, and `w` the
  /// axis.
  void define_axis(const syntax::Name& name, const Index& position);
  void forget_axis(const std::string& name) { frame_.locals.erase(name); }
  /// Puts a tensor in the place of the stand-in that a recurrence has read.
  void redefine(const std::string& name, const Tensor& tensor) {
    entries_.at(name).meaning = tensor;
  }
  /// From here on it hides a function or an operator of the language that has its name.
  void define_function(const syntax::Function& function);

  /// Evaluates the body of `function`, which sees its parameters and what was defined above it.
  Expr call(const syntax::Function& function, const std::vector<Expr>& arguments,
            const std::function<Expr()>& evaluate_body);
  /// Counts a part of an expression against the limit of a statement.
  void count_part();
  /// Notes a condition of the statement at hand.
  void require(SizeCheck check) { checks_.push_back(std::move(check)); }
  /// Returns the conditions that the statement has noted.
  std::vector<SizeCheck> end_statement();

  [[nodiscard]] bool has(const std::string& name) const { return find(name) != nullptr; }
  [[nodiscard]] bool is_defined_later(const std::string& name) const {
    return !has(name) && statements_.contains(name);
  }
  [[nodiscard]] const Meaning& look_up(const syntax::Name& name) const;
  [[nodiscard]] Tensor tensor(const syntax::Name& name) const;
  [[nodiscard]] std::optional<Tensor> find_tensor(const std::string& name) const;
  /// The file's own function of that name, or null.
  [[nodiscard]] const syntax::Function* find_function(const std::string& name) const;
  /// The tensors alone, by name.
  [[nodiscard]] std::map<std::string, Tensor> tensors() const;

 private:
  struct Entry {
    std::optional<Meaning> meaning;
    std::string_view kind;
    std::optional<Offset> at = {};
  };

  /// The axes and the parameters of a statement, or of one call.
  struct Frame {
    std::map<std::string, Entry> locals = {};
    /// What is defined from here on is out of sight.
    Offset horizon = std::numeric_limits<Offset>::max();
    int depth = 0;
  };

  [[nodiscard]] const Entry* find(const std::string& name) const;
  [[nodiscard]] const Entry* find_global(const std::string& name) const;
  void add(const syntax::Name& name, const Entry& entry);
  [[noreturn]] void refuse_second(const syntax::Name& name, const Entry& first) const;
  [[nodiscard]] std::string describe(const Entry& entry) const;

  const Source& source_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, const syntax::Function*> functions_;
  Frame frame_;
  int parts_ = 0;
  std::vector<SizeCheck> checks_;
  std::map<std::string, Offset> statements_;
};

}  // namespace tilewright::te
