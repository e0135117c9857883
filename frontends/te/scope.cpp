#include "frontends/te/scope.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "frontends/te/limits.h"

namespace tilewright::te {

std::vector<syntax::Name> names_of(const syntax::Statement& statement) {
  return match(
      statement, [](const syntax::Let& let) { return let.names; },
      [](const syntax::Recurrence& block) {
        return map_each(block.lets, [](const syntax::Let& let) { return let.names.front(); });
      },
      [](const syntax::Function&) { return std::vector<syntax::Name>(); },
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
  const std::optional<Tensor> tensor = find_tensor(name.text);
  const bool may_share = tensor && tensor->rank() > 0 && !frame_.locals.contains(name.text);
  if (has(name.text) && !may_share) refuse_second(name, *find(name.text));
  frame_.locals.emplace(name.text, Entry{Expr(position), "an axis", name.at});
}

void Scope::define_function(const syntax::Function& function) {
  const syntax::Name& name = function.name;
  if (parse_dtype(name.text) || name.text == "select" || name.text == "where" ||
      name.text == "load")
    source_.refuse_at(name.at, "{} is part of the language; choose another name", quote(name.text));
  const auto [first, is_new] = functions_.emplace(name.text, &function);
  if (!is_new) refuse_second(name, {std::nullopt, "a function", first->second->name.at});
  std::map<std::string, Entry> parameters;
  for (const syntax::Name& each : function.parameters) {
    const auto [same, is_fresh] =
        parameters.emplace(each.text, Entry{std::nullopt, "a parameter", each.at});
    if (!is_fresh) refuse_second(each, same->second);
  }
}

Expr Scope::call(const syntax::Function& function, const std::vector<Expr>& arguments,
                 const std::function<Expr()>& evaluate_body) {
  Frame inner{.horizon = function.name.at, .depth = frame_.depth + 1};
  if (inner.depth > kDeepestCalls)
    refuse("functions call each other more than {} deep; give parts their own 'let'",
           kDeepestCalls);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const syntax::Name& name = function.parameters[i];
    inner.locals.emplace(name.text, Entry{arguments[i], "a parameter", name.at});
  }
  Frame outer = std::exchange(frame_, std::move(inner));
  Expr value = evaluate_body();
  frame_ = std::move(outer);
  return value;
}

void Scope::count_part() {
  if (++parts_ <= kMostInlinedParts) return;
  refuse(
      "with its functions inlined, the statement has more than {} parts; give some their own 'let'",
      kMostInlinedParts);
}

std::vector<SizeCheck> Scope::end_statement() {
  parts_ = 0;
  return std::exchange(checks_, {});
}

const Scope::Meaning& Scope::look_up(const syntax::Name& name) const {
  static const Meaning pi = Expr(std::numbers::pi);
  if (name.text == "pi" && !has(name.text)) return pi;
  if (const Entry* found = find(name.text)) {
    if (const std::optional<Meaning>& meaning = found->meaning) return *meaning;
    source_.refuse_at(name.at,
                      "{} is {}, but only numbers and sizes can be used here; write 'let' to "
                      "compute with tensors",
                      quote(name.text), describe(*found));
  }
  if (const auto later = statements_.find(name.text); later != statements_.end()) {
    source_.refuse_at(name.at,
                      "{} cannot be used here: it is defined on line {}, and a statement sees only "
                      "those above it",
                      quote(name.text), source_.line(later->second));
  }
  const auto key = [](const auto& entry) { return entry.first; };
  std::vector<std::string> known = map_each(entries_, key);
  append(known, map_each(frame_.locals, key));
  std::ranges::sort(known);
  const std::string hint = suggest(name.text, known);
  source_.refuse_at(name.at, "{} is not defined{}", quote(name.text),
                    hint.empty() ? "; a tensor comes from a statement above, a size from the shape "
                                   "of an input, and an axis from [name: extent]"
                                 : hint);
}

Tensor Scope::tensor(const syntax::Name& name) const {
  if (const std::optional<Tensor> found = find_tensor(name.text)) return *found;
  static_cast<void>(look_up(name));
  source_.refuse_at(name.at, "{} is {}, but a tensor is needed here", quote(name.text),
                    has(name.text) ? describe(*find(name.text)) : "a literal");
}

std::optional<Tensor> Scope::find_tensor(const std::string& name) const {
  const Entry* entry = find_global(name);
  const auto* tensor =
      entry != nullptr && entry->meaning ? std::get_if<Tensor>(&*entry->meaning) : nullptr;
  return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
}

const syntax::Function* Scope::find_function(const std::string& name) const {
  const auto found = functions_.find(name);
  return found != functions_.end() && found->second->name.at < frame_.horizon ? found->second
                                                                              : nullptr;
}

std::map<std::string, Tensor> Scope::tensors() const {
  std::map<std::string, Tensor> all;
  for (const auto& [name, entry] : entries_) {
    const auto* found = entry.meaning ? std::get_if<Tensor>(&*entry.meaning) : nullptr;
    if (found != nullptr) all.emplace(name, *found);
  }
  return all;
}

const Scope::Entry* Scope::find(const std::string& name) const {
  const auto local = frame_.locals.find(name);
  return local != frame_.locals.end() ? &local->second : find_global(name);
}

const Scope::Entry* Scope::find_global(const std::string& name) const {
  const auto found = entries_.find(name);
  return found != entries_.end() && found->second.at.value_or(0) < frame_.horizon ? &found->second
                                                                                  : nullptr;
}

void Scope::add(const syntax::Name& name, const Entry& entry) {
  const auto [found, is_new] = entries_.emplace(name.text, entry);
  if (!is_new) refuse_second(name, found->second);
}

void Scope::refuse_second(const syntax::Name& name, const Entry& first) const {
  source_.refuse_at(name.at, "{} is already {}; choose another name", quote(name.text),
                    describe(first));
}

std::string Scope::describe(const Entry& entry) const {
  if (!entry.at) return std::string(entry.kind);
  return fmt::format("{} (line {})", entry.kind, source_.line(*entry.at));
}

}  // namespace tilewright::te
