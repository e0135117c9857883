#include "frontends/onnx/expansion.h"

#include <algorithm>
#include <utility>

#include "frontends/onnx/limits.h"
#include "frontends/onnx/nesting.h"

namespace tilewright::onnx {
namespace {

double total_footprint(const std::vector<std::string>& texts) {
  double bytes = 0;
  for (const std::string& text : texts) bytes += footprint(text);
  return bytes;
}

}  // namespace

void Expansion::add_operations(double count) {
  double& total = is_rehearsing_ ? rehearsed_ : operations_;
  total += count;
  if (total <= kMostExpansion) return;
  throw LimitError(fmt::format(
      "unrolling loops, inlining functions and expanding sparse tensors would add more than {} "
      "operations or {} MB to the model, which is the limit; use operators on whole, dense "
      "tensors, or repeat a smaller model in the calling program",
      kMostExpansion, kMostExpansion * kBytesPerOperation / 1'000'000));
}

void Expansion::add_bytes(double count) { add_operations(count / kBytesPerOperation); }

void Expansion::rehearse(const std::function<void()>& work) {
  const bool was_rehearsing = std::exchange(is_rehearsing_, true);
  try {
    work();
  } catch (const UserError&) {  // NOLINT(bugprone-empty-catch)
  }
  is_rehearsing_ = was_rehearsing;
}

/// A name also stands for the work of looking it up and binding it.
double footprint(const std::string& text) {
  constexpr double kOverhead = 128;
  return kOverhead + static_cast<double>(text.size());
}

double footprint(const StoredTensor& tensor) {
  double bytes = byte_size(find_type(tensor.type_code).value_or(DType::U8));
  // Sizes that are not positive cannot offset the others. `decode` refuses the negative ones.
  for (const int64_t size : tensor.dims) bytes *= static_cast<double>(std::max<int64_t>(size, 1));
  return bytes + static_cast<double>(tensor.bytes.size());
}

double footprint(const Attribute& attribute) {
  const auto of_numbers = [](size_t count) { return static_cast<double>(count * sizeof(double)); };
  return match(
      attribute, [](const std::string& text) { return footprint(text); },
      [](const std::vector<std::string>& texts) { return total_footprint(texts); },
      [&](const std::vector<int64_t>& numbers) { return of_numbers(numbers.size()); },
      [&](const std::vector<double>& numbers) { return of_numbers(numbers.size()); },
      [](const StoredTensor& tensor) { return footprint(tensor); },
      [](const AttributeReference& reference) { return footprint(reference.name); },
      [](const auto& /*small*/) { return 0.0; });
}

double footprint(const FileNode& node) {
  double bytes =
      footprint(node.name) + total_footprint(node.inputs) + total_footprint(node.outputs);
  for (const auto& [name, attribute] : node.attributes)
    bytes += footprint(name) + footprint(attribute);
  return bytes;
}

}  // namespace tilewright::onnx
