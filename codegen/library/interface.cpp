#include "codegen/library/interface.h"

#include <nlohmann/json.hpp>

#include "codegen/llvm/targets.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "te/stage.h"

namespace tilewright {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kHeader = R"(/* Written by Tilewright for the target {target}.
   {usage} */
#ifndef {name}_TILEWRIGHT_H
#define {name}_TILEWRIGHT_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* Holds the working memory. A context serves one call at a time; contexts are independent. */
typedef struct {name}_context {name}_context;

/* 0 threads means all available cores. Returns NULL on failure. */
{name}_context *{name}_create(int threads);
void {name}_destroy({name}_context *context);

/* The context's last failure. Given NULL, why {name}_create failed. */
const char *{name}_error(const {name}_context *context);

/* The inputs and outputs, as JSON. */
const char *{name}_signature(void);

/* Tensors are dense and row-major. An output must not overlap another tensor.
   Returns 0, or a code with text in {name}_error. */
{typed_entry}
{other_entries}
#ifdef DLPACK_DLPACK_H_
/* The same, with checks of type and shape. An output that is passed zero-filled is described by the
   library, and points at memory that the context owns until its next call. */
int {name}_call({name}_context *context, const DLTensor *inputs, int n_inputs,
    DLTensor *outputs, int n_outputs);
#endif

#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view kStreamEntry = R"(
/* Tensors may be in host or device memory. Calls run on `stream`, a CUstream or a cudaStream_t, and
   at first on the default one. With only device tensors, a call may return before its work is done.
   This waits for the stream that the context had. */
int {0}_set_stream({0}_context *context, void *stream);
/* Waits until the work of the context's calls is done. */
int {0}_synchronize({0}_context *context);
)";

constexpr std::string_view kResetEntry = R"(
/* Puts the state back to zeros, with any axis that grows at length 0. */
void {0}_reset({0}_context *context);
)";

constexpr std::string_view kSeedEntry = R"(
/* Starts the random numbers again. A new context has the seed 0. */
void {0}_seed({0}_context *context, uint64_t seed);
)";

std::string other_entries(const std::string& name, const CompiledModel& model) {
  return (model.control.state_sizes.empty() ? "" : fmt::format(kResetEntry, name)) +
         (model.control.random ? fmt::format(kSeedEntry, name) : "") +
         (model.target.is_gpu() ? fmt::format(kStreamEntry, name) : "");
}

std::string c_type(DType type) {
  if (type == DType::Bool) return "bool";
  if (is_half(type)) return "uint16_t";  // C99 has no such floats; these are their bits.
  if (is_float(type)) return type == DType::F32 ? "float" : "double";
  return fmt::format("{}_t", numpy_name(type));
}

std::string typed_entry_text(const std::string& name, const CompiledModel& model) {
  if (model.has_typed_entry()) return typed_entry(name, model).declaration + ";";
  return fmt::format(
      "/* Data or the state decides the shape of an output, so the only entry is {}_call.\n"
      "   Include dlpack.h before this file to have it declared. */",
      name);
}

/// A size is null unless `is_spelt` holds for it.
Json describe_ports(const std::vector<Buffer>& tensors,
                    const std::function<bool(const Index&)>& is_spelt) {
  return map_each(tensors, [&](const Buffer& tensor) {
    const auto shape = map_each(tensor.shape(), [&](const Index& extent) {
      if (extent.is_constant()) return Json(extent.value());
      if (!is_spelt(extent)) return Json(nullptr);
      const std::optional<Var> symbol = extent.as_var();
      return Json(symbol ? symbol->name() : to_string(extent));
    });
    return Json{{"name", tensor.name()}, {"dtype", numpy_name(tensor.type())}, {"shape", shape}};
  });
}

}  // namespace

std::string comment_text(std::string_view text) {
  std::string safe;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto code = static_cast<unsigned char>(text[i]);
    const std::string_view pair = text.substr(i, 2);
    const bool is_plain =
        code >= ' ' && code <= '~' && pair != "*/" && pair != "/*" && pair != "??";
    safe += is_plain ? std::string(1, text[i]) : fmt::format("\\x{:02x}", code);
  }
  return safe;
}

/// The prefixes keep a user's name from being a keyword or a macro of the including program.
TypedEntry typed_entry(const std::string& name, const CompiledModel& model) {
  NameSupply names;
  TypedEntry entry{fmt::format("int {0}_run(\n    {0}_context *context", name)};
  const auto add_tensors = [&](const std::vector<Buffer>& tensors, std::string_view qualifier,
                               const std::string& prefix) {
    for (const Buffer& tensor : tensors) {
      const std::string about =
          quote(tensor.name()) + ": " + describe_type(tensor.type(), tensor.shape());
      entry.tensors.push_back(names.fresh(prefix + tensor.name()));
      entry.declaration += fmt::format(",\n    {}{} *{} /* {} */", qualifier, c_type(tensor.type()),
                                       entry.tensors.back(), comment_text(about));
    }
  };
  add_tensors(model.inputs, "const ", "in_");
  add_tensors(model.outputs, "", "out_");
  for (const Var& symbol : model.symbols()) {
    entry.sizes.push_back(names.fresh("n_" + symbol.name()));
    entry.declaration += ",\n    int64_t " + entry.sizes.back();
  }
  entry.declaration += ")";
  return entry;
}

std::string header_text(const std::string& name, const CompiledModel& model) {
  const std::string usage = model.target.is_c()
                                ? fmt::format("Build {}.c, and link with -lm.", name)
                                : fmt::format("Link with {0}.so, or with {0}.a {1}.", name,
                                              model.target.is_gpu() ? "-ldl" : "-fopenmp -lm");
  return fmt::format(
      kHeader, fmt::arg("name", name), fmt::arg("target", comment_text(quote(model.target.name))),
      fmt::arg("usage", usage), fmt::arg("other_entries", other_entries(name, model)),
      fmt::arg("typed_entry", typed_entry_text(name, model)));
}

std::string signature_text(const CompiledModel& model) {
  const auto is_formula = [](const Index& size) { return data_dependent_sizes({size}).empty(); };
  const auto is_foreseeable = [&](const Index& size) { return model.is_foreseeable(size); };
  const Json signature = {{"inputs", describe_ports(model.inputs, is_formula)},
                          {"outputs", describe_ports(model.outputs, is_foreseeable)}};
  return signature.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace tilewright
