// What the names in a kernel file stand for.
#pragma once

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

  /// Starts with inf, nan, true and false. `file` only serves to explain a name used too early.
  Scope(const Source& source, const syntax::File& file);

  [[nodiscard]] const Source& source() const { return source_; }

  /// `kind` is for messages: "an axis".
  void define(const syntax::Name& name, std::string_view kind, Meaning meaning);
  /// A tensor whose type and shape are not worked out yet. Any use of it is refused.
  void define_unknown_tensor(const syntax::Name& name);
  /// An axis may share its name with a tensor that has axes: `w[c]` is then a read, and `w` the
  /// axis.
  void define_axis(const syntax::Name& name, const Index& position);
  void forget_axis(const std::string& name);

  [[nodiscard]] bool has(const std::string& name) const { return entries_.contains(name); }
  [[nodiscard]] const Meaning& look_up(const syntax::Name& name) const;
  [[nodiscard]] Tensor tensor(const syntax::Name& name) const;
  /// The tensors alone, by name.
  [[nodiscard]] std::map<std::string, Tensor> tensors() const;

 private:
  struct Entry {
    std::optional<Meaning> meaning;
    std::string_view kind;
    std::optional<Offset> at = {};
  };

  void add(const syntax::Name& name, const Entry& entry);
  [[nodiscard]] std::string describe(const Entry& entry) const;

  const Source& source_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, Entry> tensors_behind_axes_;
  std::map<std::string, Offset> statements_;
};

}  // namespace tilewright::te
