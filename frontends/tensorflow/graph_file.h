// A frozen graph as plain structs, so that only graph_file.cpp sees protobuf.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "frontends/input_shapes.h"
#include "frontends/tensorflow/stored_tensor.h"

namespace tilewright::tensorflow {

/// The most results that a node may have.
constexpr int64_t kMostResults = 1 << 14;

/// One result of a node.
struct TensorName {
  std::string node;
  size_t index = 0;

  /// Reads "scope/node:1". Without a number, it is result 0.
  static TensorName parse(std::string_view text);
  /// Leaves out ":0".
  [[nodiscard]] std::string text() const;
};

struct FunctionName {
  std::string name;
};

/// The first alternative stands for the kinds that no converter reads.
using Attribute =
    std::variant<std::monostate, int64_t, double, bool, std::string, std::vector<int64_t>,
                 StoredType, DeclaredShape, StoredTensor, FunctionName>;

struct FileNode {
  std::string name;
  std::string op;
  std::vector<TensorName> inputs;
  /// The nodes that must run first, written "^name".
  std::vector<std::string> controls;
  std::map<std::string, Attribute> attributes;
  /// "model.pbtxt:12:1", in a text file.
  std::string place;
  /// The branches and loops that it runs in, and for a Switch or an Enter the one that it leads
  /// into; see regions.h.
  std::string region = {};
  std::string opened = {};

  [[nodiscard]] Node origin() const { return {name, op, place}; }

  /// Null if the attribute is missing or of another kind.
  template <typename Value>
  [[nodiscard]] const Value* find(const std::string& attribute) const {
    const auto found = attributes.find(attribute);
    return found != attributes.end() ? std::get_if<Value>(&found->second) : nullptr;
  }
};

struct FileFunction {
  std::vector<std::string> arguments;
  std::vector<FileNode> nodes;
  std::vector<TensorName> results;
};

struct GraphFile {
  std::vector<FileNode> nodes;
  std::map<std::string, FileFunction> functions;
  bool is_text = false;
  /// The version of the format that wrote it, or 0.
  int producer = 0;
};

/// The content tells binary from text. Only a refusal that has a line and column starts with
/// `path`.
GraphFile parse_graph(const std::string& path, std::string_view bytes);
GraphFile read_graph_file(const std::filesystem::path& path);

}  // namespace tilewright::tensorflow
