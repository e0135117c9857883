// One node as a converter sees it: typed access to its operands and attributes.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "frontends/model_builder.h"
#include "frontends/onnx/file_node.h"
#include "frontends/signatures.h"

namespace tilewright::onnx {

/// What a node's meaning depends on, beside the node itself.
struct Setting {
  /// That of the model, or of the function that the node is in.
  int64_t opset = 0;
  /// Where external data lies.
  Folders folders = {};
  /// The node is a call in a kernel file, which knows nothing of opsets. Its conversions follow
  /// that language, and a whole number may stand for a float or for a list of one.
  bool is_in_kernel_file = false;
  /// For each input: the code of its type if that has fewer than 8 bits, and else 0.
  std::vector<int64_t> sub_byte_codes = {};
};

/// Each accessor refuses what is missing or of the wrong kind. Messages call an input by its
/// name in frontends/signatures.h.
class Call {
 public:
  Call(Setting setting, const FileNode& node, std::vector<std::optional<Tensor>> inputs,
       ModelBuilder& builder)
      : setting_(std::move(setting)), node_(node), inputs_(std::move(inputs)), builder_(builder) {}

  [[nodiscard]] int64_t opset() const { return setting_.opset; }
  [[nodiscard]] bool is_in_kernel_file() const { return setting_.is_in_kernel_file; }
  [[nodiscard]] int64_t output_count() const { return std::ssize(node_.outputs); }

  [[nodiscard]] ModelBuilder& builder() const { return builder_; }

  Tensor input(size_t position);
  std::optional<Tensor> optional_input(size_t position);
  std::vector<Tensor> all_inputs();
  [[nodiscard]] bool has_input(size_t position) const;
  /// The type that an input of bytes stands for, if that has fewer bits.
  [[nodiscard]] std::optional<SubByteType> sub_byte_type(size_t position) const {
    const std::vector<int64_t>& codes = setting_.sub_byte_codes;
    return position < codes.size() ? find_sub_byte_type(codes[position]) : std::nullopt;
  }

  /// The elements of an integer list, as i64: indices if constants and symbolic sizes decide them,
  /// else reads. Its length must be constant.
  std::vector<Expr> values(size_t position);
  /// The same, of an input with one element.
  Expr value(size_t position);
  /// The elements of an integer input that constants decide.
  std::vector<int64_t> numbers(size_t position);
  /// An optional input with one element: a literal if constants decide it, else a read.
  std::optional<Expr> scalar(size_t position);
  /// The elements of a short list of any type: literals if constants decide them, else reads.
  std::vector<Expr> elements(size_t position);
  /// A required input with one element that constants decide.
  Scalar known_scalar(size_t position);
  /// The index that an integer input of rank 0 is, if that is known.
  std::optional<Index> known_index(size_t position);

  /// Without a fallback, an attribute is required.
  int64_t integer(const std::string& name, std::optional<int64_t> fallback = {});
  double real(const std::string& name, std::optional<double> fallback = {});
  bool flag(const std::string& name, bool fallback = false);
  std::vector<int64_t> integers(const std::string& name,
                                std::optional<std::vector<int64_t>> fallback = {});
  std::vector<double> reals(const std::string& name);
  std::string text(const std::string& name);
  /// Empty if the attribute is missing.
  std::vector<std::string> texts(const std::string& name);
  Array array(const std::string& name);
  /// A string attribute that must be one of `choices`. The first is the default.
  std::string choice(const std::string& name, const std::vector<std::string>& choices);
  [[nodiscard]] bool has_attribute(const std::string& name) const;

  /// An optional list that is an attribute before opset `since`, and an input from then on.
  std::optional<std::vector<int64_t>> moved_list(const std::string& name, size_t position,
                                                 int64_t since);

  /// Declares that an attribute makes no difference here.
  void ignore(const std::string& name) { seen_attributes_.insert(name); }
  /// Refuses an input or attribute that the converter never asked for: it might change the result.
  void check_all_seen() const;
  [[nodiscard]] size_t seen_inputs() const { return seen_inputs_; }
  [[nodiscard]] const std::set<std::string>& seen_attributes() const { return seen_attributes_; }

 private:
  [[nodiscard]] std::string name_of(size_t position) const {
    return signature_of(node_.op).describe(position);
  }
  [[noreturn]] void refuse_missing(const std::string& what) const;
  void expect_one_element(size_t position);
  Tensor integer_list(size_t position);
  template <typename Value>
  Value attribute(const std::string& name, std::optional<Value> fallback);
  [[noreturn]] void refuse_unknown(size_t position) const;

  Setting setting_;
  const FileNode& node_;
  std::vector<std::optional<Tensor>> inputs_;
  ModelBuilder& builder_;
  size_t seen_inputs_ = 0;
  std::set<std::string> seen_attributes_;
};

}  // namespace tilewright::onnx
