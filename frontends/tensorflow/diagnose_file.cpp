#include "frontends/tensorflow/diagnose_file.h"

#include <algorithm>

#include "frontends/protobuf_outline.h"
#include "ir/error.h"

namespace tilewright::tensorflow {
namespace {

constexpr std::string_view kCorrupt =
    "cannot parse the file as a TensorFlow GraphDef: it is corrupt, or of another kind; export or "
    "download it again";

}  // namespace

bool is_text(std::string_view bytes) {
  // A binary graph has a control character right after its first name, which may be long.
  return std::ranges::none_of(bytes.substr(0, 1024), [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  });
}

void check_start(std::string_view head) {
  const bool starts_message = head.find_first_of("\x08\x0a\x10\x12\x18\x22\x2a") == 0;
  if (!starts_message && !is_text(head)) refuse("{}", kCorrupt);
}

void refuse_binary(std::string_view bytes) {
  const ProtobufOutline file(bytes);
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
