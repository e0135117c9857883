#include "frontends/tensorflow/diagnose_file.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

#include "ir/error.h"

namespace tilewright::tensorflow {
namespace {

constexpr std::string_view kSavedModel =
    "this is a TensorFlow SavedModel, not a frozen graph; load it in TensorFlow, freeze it with "
    "convert_variables_to_constants_v2, and save the GraphDef as a .pb file";
constexpr std::string_view kMetaGraph =
    "this is a TensorFlow MetaGraph, not a frozen graph; restore it with its checkpoint, freeze it "
    "with convert_variables_to_constants, and save the GraphDef as a .pb file";
constexpr std::string_view kCorrupt =
    "cannot parse the file as a TensorFlow GraphDef: it is corrupt, or of another kind; export or "
    "download it again";

/// A field's number and wire type, as a file spells them.
constexpr uint64_t number_tag(uint64_t field) { return field * 8; }
constexpr uint64_t bytes_tag(uint64_t field) { return field * 8 + 2; }

std::optional<uint64_t> take_number(std::string_view& bytes) {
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
class Outline {
 public:
  explicit Outline(std::string_view bytes) {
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
  [[nodiscard]] Outline inside(uint64_t field) const { return Outline(content(field)); }

 private:
  std::map<uint64_t, std::string_view> firsts_;
  bool is_cut_ = false;
};

bool is_printable(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return c < ' '; });
}

/// Its first node has a name, and an op unless the file ends before that.
bool is_graph(const Outline& message) {
  const Outline node = message.inside(1);
  return !node.content(1).empty() && (!node.content(2).empty() || message.is_cut()) &&
         is_printable(node.content(1)) && is_printable(node.content(2));
}

bool is_meta_graph(const Outline& message) {
  return !is_graph(message) && is_graph(message.inside(2));
}

}  // namespace

bool is_text(std::string_view bytes) {
  // A binary graph has a control character right after its first name, which may be long.
  return std::ranges::none_of(bytes.substr(0, 1024), [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  });
}

void check_start(std::string_view head) {
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    refuse("this text is in UTF-16; save it as UTF-8");
  }
  const bool starts_message = head.find_first_of("\x08\x0a\x10\x12\x18\x22\x2a") == 0;
  if (!starts_message && !is_text(head)) refuse("{}", kCorrupt);
}

void check_is_graph_text(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const auto skip_to = [&](size_t at) { text.remove_prefix(std::min(at, text.size())); };
  for (skip_to(text.find_first_not_of(kBlank)); text.starts_with('#');
       skip_to(text.find_first_not_of(kBlank))) {
    skip_to(text.find('\n'));
  }
  if (text.starts_with("saved_model_schema_version") || text.starts_with("meta_graphs")) {
    refuse("{}", kSavedModel);
  }
  if (text.starts_with("meta_info_def") || text.starts_with("graph_def")) refuse("{}", kMetaGraph);
}

void refuse_binary(std::string_view bytes) {
  const Outline file(bytes);
  if (is_meta_graph(file)) refuse("{}", kMetaGraph);
  if (is_meta_graph(file.inside(2))) refuse("{}", kSavedModel);
  if (file.has(number_tag(1)) && file.has(bytes_tag(7))) {
    refuse("this is an ONNX model, not a TensorFlow graph; end its name in .onnx");
  }
  if (file.has(number_tag(2)) && file.has(bytes_tag(9))) {
    refuse("this is an ONNX tensor, not a TensorFlow graph; give it with --input");
  }
  if (file.is_cut() && bytes.starts_with('\x0a')) {
    refuse(
        "the file is truncated: it ends inside the graph, after {} bytes; export or download it "
        "again",
        bytes.size());
  }
  if (!file.is_cut() && !file.has(bytes_tag(1)) && file.has(bytes_tag(4))) {
    refuse("the graph has no nodes; export it again");
  }
  refuse("{}", kCorrupt);
}

}  // namespace tilewright::tensorflow
