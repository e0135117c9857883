#include "codegen/c/names.h"

namespace tilewright::c {

std::string Names::read(const Buffer& buffer) {
  add_once(uses_.read, buffer);
  ++read_counts_[buffer];
  return of(buffer);
}

std::string Names::written(const Buffer& buffer) {
  add_once(uses_.written, buffer);
  return of(buffer);
}

std::string Names::read(const Var& var) {
  add_once(uses_.vars, var);
  return of(var);
}

std::string Names::of(const Buffer& buffer) { return identifier(buffer.id(), "t_", buffer.name()); }

std::string Names::of(const Var& var) {
  return identifier(var.id(), var.is_size() ? "n_" : "i_", var.name());
}

std::string Names::identifier(int64_t id, std::string_view prefix, const std::string& name) {
  // The end of an exported name says the most: "/layer1/layer1.0/conv1/Conv_output_0".
  constexpr size_t kLongest = 24;
  const auto [entry, is_new] = by_id_.try_emplace(id);
  if (is_new) {
    const std::string end = name.substr(name.size() - std::min(name.size(), kLongest));
    entry->second = supply_.fresh(std::string(prefix) + end);
  }
  return entry->second;
}

}  // namespace tilewright::c
