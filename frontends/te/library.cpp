#include "frontends/te/library.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "frontends/input_file.h"
#include "frontends/onnx/converters.h"
#include "frontends/onnx/importer.h"
#include "frontends/te/functions.h"
#include "frontends/te/strided_slice.h"
#include "te/ops/operands.h"
#include "te/ops/top_k.h"

namespace tilewright::te {
namespace {

/// Kernel files state no opset, so this one fixes their operators' defaults. The operators and
/// attributes of later ones are open to them all the same.
constexpr int64_t kOpset = 27;

/// Not one of ONNX's, whose Slice clamps differently from NumPy.
constexpr std::string_view kStridedSlice = "StridedSlice";
constexpr std::string_view kSort = "Sort";

std::vector<Tensor> sort(onnx::Call& call) {
  const auto [values, positions] =
      ops::sorted(call.input(0), call.integer("axis", -1),
                  call.flag("descending") ? Order::Descending : Order::Ascending);
  return {values, positions};
}

/// "ReduceL2" is "reduce_l2", and "RMSNormalization" is "rms_normalization".
std::string snake_case(const std::string& type) {
  std::string name;
  for (size_t i = 0; i < type.size(); ++i) {
    const bool starts_word = i > 0 && std::isupper(type[i]) != 0 &&
                             (std::islower(type[i - 1]) != 0 || std::islower(type[i + 1]) != 0);
    if (starts_word) name += '_';
    name += static_cast<char>(std::tolower(type[i]));
  }
  return name;
}

std::map<std::string, Operator> make_operators() {
  const onnx::Converters elementwise = onnx::elementwise_converters();
  std::map<std::string, Operator> table;
  const auto add = [&](const std::string& name, const std::string& type,
                       std::optional<int> rank = {}) {
    table.emplace(name, Operator{type, rank, elementwise.contains(type)});
  };
  for (const auto& [type, converter] : onnx::all_converters()) {
    if (!contains(type, '.')) add(snake_case(type), type);  // Other domains are only imported.
  }
  table.erase("constant");  // Literals and 'const' do its job.
  for (const char* odd : {"ge_glu", "grouped_mat_mul", "is_na_n", "p_relu", "swi_glu"})
    table.erase(odd);

  const std::map<std::string, std::string> short_names = {
      {"argmax", "ArgMax"},
      {"argmin", "ArgMin"},
      {"avg_pool", "AveragePool"},
      {"batch_norm", "BatchNormalization"},
      {"geglu", "GeGLU"},
      {"global_avg_pool", "GlobalAveragePool"},
      {"group_norm", "GroupNormalization"},
      {"grouped_matmul", "GroupedMatMul"},
      {"instance_norm", "InstanceNormalization"},
      {"is_nan", "IsNaN"},
      {"layer_norm", "LayerNormalization"},
      {"matmul", "MatMul"},
      {"prelu", "PRelu"},
      {"rms_norm", "RMSNormalization"},
      {"silu", "Swish"},
      {"sort", "Sort"},
      {"strided_slice", "StridedSlice"},
      {"swiglu", "SwiGLU"},
      {"take", "Gather"},
  };
  for (const auto& [name, type] : short_names) add(name, type);
  for (int axes = 1; axes <= 3; ++axes) {
    add(fmt::format("conv{}d", axes), "Conv", axes + 2);
    add(fmt::format("max_pool{}d", axes), "MaxPool", axes + 2);
    add(fmt::format("avg_pool{}d", axes), "AveragePool", axes + 2);
  }
  return table;
}

void check_operands(const Source& source, const std::string& name, const Arguments& arguments) {
  const Operator& op = all_operators().at(name);
  if (arguments.operands.empty() || !arguments.operands[0]) {
    refuse("{} has no operand; give it one, as in {}(x)", quote(name), name);
  }
  const Arguments::Operand& first = *arguments.operands[0];
  if (op.rank && first.tensor.rank() != *op.rank) {
    source.refuse_at(first.at,
                     "{} takes a tensor of rank {}, with batch and channels first, not {}; reshape "
                     "it, or use {}",
                     quote(name), *op.rank, ops::type_of(first.tensor), snake_case(op.type));
  }
  // To ONNX that is the operand itself, which nobody who writes it means.
  if ((op.type == "Sum" || op.type == "Mean") && arguments.operands.size() == 1) {
    refuse("{} combines several tensors; to reduce one, write reduce_{}(x) or sum[k: n](...)",
           quote(name), name);
  }
}

/// Refuses what the converter did not ask for, where it is written.
void check_all_seen(const Source& source, const std::string& name, const Arguments& arguments,
                    const onnx::Call& call) {
  for (size_t i = call.seen_inputs(); i < arguments.operands.size(); ++i) {
    if (!arguments.operands[i]) continue;
    source.refuse_at(arguments.operands[i]->at,
                     "{} takes no further operand; remove it, or give it as name=value",
                     quote(name));
  }
  std::vector<std::string> known;
  for (const Signature::Input& input :
       all_operators().at(name).signature().inputs | std::views::drop(1)) {
    known.push_back(input.name);
  }
  append(known, call.seen_attributes());
  for (const auto& [label, value] : arguments.attributes) {
    if (contains(known, label.text)) continue;
    source.refuse_at(label.at, "{} has no attribute {} (it has {}){}", quote(name),
                     quote(label.text), known.empty() ? "none" : join(known),
                     suggest(label.text, known));
  }
}

std::vector<Tensor> convert(const Source& source, const std::string& name,
                            const Arguments& arguments, ModelBuilder& builder) {
  onnx::FileNode node{.op = all_operators().at(name).type};
  std::vector<std::optional<Tensor>> inputs;
  for (const std::optional<Arguments::Operand>& operand : arguments.operands) {
    inputs.push_back(operand ? std::optional(operand->tensor) : std::nullopt);
    node.inputs.push_back(operand ? operand->tensor.name() : "");
  }
  node.outputs.resize(arguments.result_count);
  for (const Arguments::Attribute& attribute : arguments.attributes) {
    node.attributes[attribute.name.text] = attribute.value;
  }

  onnx::Call call({.opset = kOpset, .is_in_kernel_file = true}, node, std::move(inputs), builder);
  std::vector<Tensor> results = in_context(name, [&] {
    if (node.op == kStridedSlice) return std::vector{strided_slice(call, builder)};
    if (node.op == kSort) return sort(call);
    return onnx::all_converters().at(node.op)(call).tensors;
  });
  check_all_seen(source, name, arguments, call);
  return results;
}

}  // namespace

const std::map<std::string, Operator>& all_operators() {
  static const std::map<std::string, Operator> table = make_operators();
  return table;
}

const Operator& find_operator(const syntax::Call& call) {
  const std::string& name = call.function;
  if (all_operators().contains(name)) return all_operators().at(name);
  if (name == "load")
    refuse("a file is loaded by a statement of its own: const w = load(\"w.npy\")");
  if (name == "prod") refuse("'prod' is a reduction; write prod[k: n](...) or reduce_prod(x)");
  if (name == "any" || name == "all") refuse("'{0}' is a reduction; write {0}[k: n](...)", name);
  const auto key = [](const auto& entry) { return entry.first; };
  std::vector<std::string> known = map_each(all_functions(), key);
  append(known, map_each(all_operators(), key));
  std::erase_if(known, std::not_fn(is_identifier));
  const std::string hint = suggest(snake_case(name), known);
  refuse("{} is no function or operator{}", quote(name),
         hint.empty() ? "; docs/language.md lists them, and a tensor is read as x[i]" : hint);
}

std::optional<size_t> place_by_name(const Operator& op, const std::string& label,
                                    std::vector<bool>& given) {
  const std::optional<size_t> position = op.signature().position_of(label);
  if (!position) return std::nullopt;
  given.resize(std::max(given.size(), *position + 1));
  if (given[*position])
    refuse("{} is operand {} already; remove one of the two", quote(label), *position + 1);
  given[*position] = true;
  return position;
}

Arrangement arrange(const Source& source, const Operator& op, const syntax::Call& call) {
  Arrangement parts{map_each(call.operands, [](const syntax::Expression& one) { return &one; })};
  std::vector<bool> given(parts.operands.size(), true);
  for (const syntax::Labelled& one : call.attributes) {
    const std::optional<size_t> position =
        source.blaming(one.name.at, [&] { return place_by_name(op, one.name.text, given); });
    parts.operands.resize(given.size());
    if (position) {
      parts.operands[*position] = &one.value;
    } else {
      parts.attributes.push_back(&one);
    }
  }
  return parts;
}

onnx::Attribute attribute_of(const Scalar& number) {
  return is_float(number.type()) ? onnx::Attribute(number.real()) : number.integer();
}

onnx::Attribute attribute_of(const std::vector<Scalar>& numbers) {
  if (std::ranges::any_of(numbers, is_float, &Scalar::type)) {
    return map_each(numbers, std::mem_fn(&Scalar::real));
  }
  return map_each(numbers, std::mem_fn(&Scalar::integer));
}

onnx::Attribute attribute_of(DType type) {
  int64_t code = 0;
  while (onnx::find_type(code) != type) ++code;
  return code;
}

std::vector<Tensor> call_operator(const Source& source, const std::string& name,
                                  const Arguments& arguments, ModelBuilder& builder) {
  check_operands(source, name, arguments);
  std::vector<Tensor> results = convert(source, name, arguments, builder);
  if (results.size() < arguments.result_count) {
    refuse("{} has {} result{}, not {}; remove the other names", quote(name), results.size(),
           results.size() == 1 ? "" : "s", arguments.result_count);
  }
  results.erase(results.begin() + static_cast<ptrdiff_t>(arguments.result_count), results.end());
  return results;
}

}  // namespace tilewright::te
