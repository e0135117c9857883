#include "frontends/te/scope.h"

#include <limits>

namespace tilewright::te {

std::vector<syntax::Name> names_of(const syntax::Statement& statement) {
  return match(
      statement, [](const syntax::Let& let) { return let.names; },
      [](const auto& other) { return std::vector{other.name}; });
}

Scope::Scope(const Source& source, const syntax::File& file) : source_(source) {
  using Limits = std::numeric_limits<double>;
  const std::map<std::string, Expr> literals = {
      {"inf", Limits::infinity()}, {"nan", Limits::quiet_NaN()}, {"true", true}, {"false", false}};
  for (const auto& [name, value] : literals) entries_.emplace(name, Entry{value, "a literal"});
  for (const syntax::Statement& statement : file.statements) {
    for (const syntax::Name& name : names_of(statement)) statements_.emplace(name.text, name.at);
  }
}

void Scope::define(const syntax::Name& name, std::string_view kind, Meaning meaning) {
  add(name, {std::move(meaning), kind, name.at});
}

void Scope::define_unknown_tensor(const syntax::Name& name) {
  add(name, {std::nullopt, "a tensor", name.at});
}

void Scope::define_axis(const syntax::Name& name, const Index& position) {
  if (const auto found = entries_.find(name.text);
      found != entries_.end() && found->second.meaning) {
    const auto* tensor = std::get_if<Tensor>(&*found->second.meaning);
    if (tensor != nullptr && tensor->rank() > 0)
      tensors_behind_axes_.insert(entries_.extract(found));
  }
  define(name, "an axis", Expr(position));
}

void Scope::forget_axis(const std::string& name) {
  entries_.erase(name);
  entries_.insert(tensors_behind_axes_.extract(name));
}

const Scope::Meaning& Scope::look_up(const syntax::Name& name) const {
  if (const auto found = entries_.find(name.text); found != entries_.end()) {
    if (const std::optional<Meaning>& meaning = found->second.meaning) return *meaning;
    source_.refuse_at(name.at,
                      "{} is {}, but only numbers and sizes can be used here; write 'let' to "
                      "compute with tensors",
                      quote(name.text), describe(found->second));
  }
  if (const auto later = statements_.find(name.text); later != statements_.end()) {
    source_.refuse_at(name.at,
                      "{} cannot be used here: it is defined on line {}, and a statement sees only "
                      "those above it",
                      quote(name.text), source_.line(later->second));
  }
  const std::string hint =
      suggest(name.text, map_each(entries_, [](const auto& entry) { return entry.first; }));
  source_.refuse_at(name.at, "{} is not defined{}", quote(name.text),
                    hint.empty() ? "; a tensor comes from a statement above, a size from the shape "
                                   "of an input, and an axis from [name: extent]"
                                 : hint);
}

Tensor Scope::tensor(const syntax::Name& name) const {
  if (const auto found = tensors_behind_axes_.find(name.text);
      found != tensors_behind_axes_.end()) {
    return std::get<Tensor>(*found->second.meaning);
  }
  if (const auto* found = std::get_if<Tensor>(&look_up(name))) return *found;
  source_.refuse_at(name.at, "{} is {}, but a tensor is needed here", quote(name.text),
                    describe(entries_.at(name.text)));
}

std::map<std::string, Tensor> Scope::tensors() const {
  std::map<std::string, Tensor> all;
  for (const auto& [name, entry] : entries_) {
    const auto* found = entry.meaning ? std::get_if<Tensor>(&*entry.meaning) : nullptr;
    if (found != nullptr) all.emplace(name, *found);
  }
  return all;
}

void Scope::add(const syntax::Name& name, const Entry& entry) {
  const auto [found, is_new] = entries_.emplace(name.text, entry);
  if (is_new) return;
  source_.refuse_at(name.at, "{} is already {}; choose another name", quote(name.text),
                    describe(found->second));
}

std::string Scope::describe(const Entry& entry) const {
  if (!entry.at) return std::string(entry.kind);
  return fmt::format("{} (line {})", entry.kind, source_.line(*entry.at));
}

}  // namespace tilewright::te
