// A first look at a protobuf file. Such files have no signature, so their outermost fields must
// tell what they are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace tilewright {

/// A field's number and wire type, as a file spells them.
constexpr uint64_t number_tag(uint64_t field) { return field * 8; }
constexpr uint64_t bytes_tag(uint64_t field) { return field * 8 + 2; }

inline std::optional<uint64_t> take_number(std::string_view& bytes) {
  uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= static_cast<uint64_t>(byte & 0x7fU) << shift;
    if (byte < 0x80) return number;
  }
  return std::nullopt;
}

/// The outermost fields of a message, as far as they can be read.
class ProtobufOutline {
 public:
  explicit ProtobufOutline(std::string_view bytes) {
    constexpr uint64_t kLastTag = bytes_tag(32);
    while (!bytes.empty() && !is_cut_) {
      const uint64_t tag = take_number(bytes).value_or(0);
      if (tag < number_tag(1) || tag > kLastTag || (tag % 8 != 0 && tag % 8 != 2)) return;
      const std::optional<uint64_t> number = take_number(bytes);
      const uint64_t length = tag % 8 == 2 ? number.value_or(0) : 0;
      is_cut_ = !number || length > bytes.size();
      firsts_.emplace(tag, bytes.substr(0, length));
      bytes.remove_prefix(std::min(length, bytes.size()));
    }
  }

  [[nodiscard]] bool is_cut() const { return is_cut_; }
  [[nodiscard]] bool has(uint64_t tag) const { return firsts_.contains(tag); }
  [[nodiscard]] std::string_view content(uint64_t field) const {
    return has(bytes_tag(field)) ? firsts_.at(bytes_tag(field)) : std::string_view();
  }
  [[nodiscard]] ProtobufOutline inside(uint64_t field) const {
    return ProtobufOutline(content(field));
  }

 private:
  std::map<uint64_t, std::string_view> firsts_;
  bool is_cut_ = false;
};

}  // namespace tilewright
