#include "codegen/c/write_source.h"

#include <cerrno>
#include <fstream>

#include "codegen/c/data.h"
#include "codegen/c/helpers.h"
#include "codegen/c/runtime_source.h"
#include "codegen/library/interface.h"
#include "ir/error.h"

namespace tilewright::c {
namespace {

constexpr std::string_view kOpening = R"(/* Written by Tilewright. {name}.h describes the interface.

     cc -std=c99 -O2 -c {name}.c      Link with -lm. Add -fopenmp for threads.

   The parts are the runtime, arithmetic, kernels, tables, entry points and weights. */
)";

constexpr std::string_view kQuietKernels =
    R"(/* A kernel keeps the model's own comparisons, even those that are always true. And it guards its
   accesses by arithmetic that an optimiser cannot always follow, so that unrolling leaves copies
   which never run, but would draw warnings. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wliteral-range"
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wtautological-compare"
#elif defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Waggressive-loop-optimizations"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#pragma GCC diagnostic ignored "-Wstringop-overread"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#endif
)";

constexpr std::string_view kQuietTables =
    R"(/* Long data is cut into rows that follow each other without a terminator. */
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wunterminated-string-initialization"
#endif
)";

constexpr std::string_view kEntries = R"(#include "{name}.h"

{name}_context *{name}_create(int threads) {{
  /* Not every library needs these. */
  (void)tw_observe, (void)tw_run, (void)tw_reset, (void)tw_seed;
  return (void *)tw_create(&tw_this_model, threads);
}}

void {name}_destroy({name}_context *context) {{ tw_destroy((void *)context); }}

const char *{name}_error(const {name}_context *context) {{ return tw_error((const void *)context); }}

const char *{name}_signature(void) {{ return (const char *)&tw_signature_bytes; }}

#ifdef DLPACK_DLPACK_H_
typedef DLTensor tw_dl_tensor;
#else
typedef tw_tensor tw_dl_tensor;
#endif

int {name}_call({name}_context *context, const tw_dl_tensor *inputs, int n_inputs,
    tw_dl_tensor *outputs, int n_outputs) {{
  return tw_call((void *)context, (const void *)inputs, n_inputs, (void *)outputs, n_outputs);
}}
)";

constexpr std::string_view kResetEntry = R"(
void {name}_reset({name}_context *context) {{ tw_reset((void *)context); }}
)";

constexpr std::string_view kSeedEntry = R"(
void {name}_seed({name}_context *context, uint64_t seed) {{ tw_seed((void *)context, seed); }}
)";

constexpr std::string_view kTypedEntry = R"(
{declaration} {{
  void *const buffers[] = {{{buffers}}};
  const int64_t sizes[] = {{{sizes}}};
  return tw_run((void *)context, buffers, sizes);
}}
)";

/// A library called `tw` exports `tw_create`, so the runtime's own becomes `tw_create_`.
std::string clear_of_exports(std::string_view code, const std::string& name) {
  std::string text(code);
  if (!(name + "_").starts_with("tw_")) return text;
  for (const char* entry :
       {"context", "create", "destroy", "error", "signature", "run", "call", "reset", "seed"}) {
    const std::string word = name + "_" + entry;
    for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
      const size_t end = at + word.size();
      if (!is_identifier(word + text[end])) text.insert(end, "_");
    }
  }
  return text;
}

std::string entries(const std::string& name, const CompiledModel& model) {
  std::string pattern(kEntries);
  if (!model.control.state_sizes.empty()) pattern += kResetEntry;
  if (model.control.random) pattern += kSeedEntry;
  std::string text =
      fmt::format(fmt::runtime(clear_of_exports(pattern, name)), fmt::arg("name", name));
  if (!model.has_typed_entry()) return text;

  const TypedEntry entry = typed_entry(name, model);
  const auto buffers = map_each(entry.tensors, [](const auto& each) { return "(void *)" + each; });
  return text + fmt::format(fmt::runtime(clear_of_exports(kTypedEntry, name)),
                            fmt::arg("declaration", entry.declaration),
                            fmt::arg("buffers", buffers.empty() ? "NULL" : join(buffers)),
                            fmt::arg("sizes", entry.sizes.empty() ? "0" : join(entry.sizes)));
}

std::string kernels(const CompiledModel& model,
                    const std::vector<std::vector<std::string>>& captions) {
  std::string text;
  for (size_t i = 0; i < model.kernels.size(); ++i) {
    text += "\n/* " + join(map_each(captions[i], comment_text), "\n   ") + " */\n";
    text += model.kernels[i].bytes;
  }
  return text;
}

std::string heading(std::string_view title) {
  return fmt::format("\n/* {:=<93} */\n\n", fmt::format("==== {} ", title));
}

}  // namespace

void write_source(const std::string& name, const CompiledModel& model,
                  const std::vector<std::vector<std::string>>& captions, StagedFiles& files) {
  files.write(name + ".h", header_text(name, model));

  // The weights take three times their size as text, so the file is not built in memory.
  const std::filesystem::path path = files.add(name + ".c");
  std::ofstream out(path, std::ios::binary);
  const auto sources = map_each(model.kernels, [](const KernelObject& each) { return each.bytes; });
  out << fmt::format(kOpening, fmt::arg("name", name));
  out << heading("Runtime") << clear_of_exports(runtime_source(), name);
  out << heading("Arithmetic") << helpers_for(join(sources));
  out << heading("Kernels") << kQuietKernels << kernels(model, captions);
  out << heading("Tables") << kQuietTables;
  write_tables(out, model);
  out << heading("Entry points") << entries(name, model);
  out << heading("Weights");
  write_weights(out, model);
  out.close();
  if (!out) {
    refuse("cannot write {}: {}", quote(path.string()), std::generic_category().message(errno));
  }
}

}  // namespace tilewright::c
