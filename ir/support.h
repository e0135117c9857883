// Small general helpers that the standard library lacks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

namespace tilewright {

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

/// Calls the case that fits the variant's alternative. A missing case does not compile.
template <typename Variant, typename... Cases>
decltype(auto) match(Variant&& variant, Cases... cases) {
  return std::visit(Overloaded<Cases...>{std::move(cases)...}, std::forward<Variant>(variant));
}

template <typename Range, typename Function>
auto map_each(const Range& range, const Function& function) {
  std::vector<std::decay_t<decltype(function(*range.begin()))>> result;
  result.reserve(range.size());
  for (const auto& element : range) result.push_back(function(element));
  return result;
}

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

template <typename T, typename Range>
void append(std::vector<T>& to, const Range& more) {
  to.insert(to.end(), more.begin(), more.end());
}

template <typename T>
void add_once(std::vector<T>& to, const T& value) {
  if (!contains(to, value)) to.push_back(value);
}

inline uint64_t mix_hash(uint64_t seed, uint64_t value) {
  const uint64_t product = (seed ^ (value + 0x9e3779b97f4a7c15U)) * 0xff51afd7ed558ccdU;
  return product ^ (product >> 29U);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Identity for variables and buffers. Later calls give larger numbers.
int64_t next_id();

/// UTF-8 text without the byte order marks that some editors put in front of it.
std::string_view without_byte_order_mark(std::string_view text);

/// Whether `name` is a C identifier.
bool is_identifier(std::string_view name);

/// Hands out identifiers that resemble the names asked for and differ from each other.
class NameSupply {
 public:
  void reserve(const std::string& name) { taken_.insert(name); }
  std::string fresh(std::string_view wanted);

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> last_numbers_;
};

}  // namespace tilewright
