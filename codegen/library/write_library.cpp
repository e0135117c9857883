#include "codegen/library/write_library.h"

#include "codegen/library/data_object.h"
#include "codegen/library/interface.h"
#include "codegen/llvm/entries.h"
#include "codegen/llvm/link.h"
#include "ir/error.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

/// Empty libraries under the names of the system's. The linker only copies those names, so the real
/// ones need not be installed for the target.
std::vector<fs::path> write_stand_ins(const Target& target, const fs::path& folder) {
  const fs::path empty = folder / "empty.o";
  write_data_object(empty, target, "nothing", Array(DType::U8, {0}));
  std::vector<fs::path> libraries;
  for (const char* name :
       {target.is_gpu() ? "libdl.so.2" : "libgomp.so.1", "libm.so.6", "libc.so.6"}) {
    libraries.push_back(folder / name);
    link_shared_library(libraries.back(), {empty}, name);
  }
  return libraries;
}

}  // namespace

void write_library(const std::string& name, const std::vector<CompiledModel>& models,
                   StagedFiles& files) {
  CompiledModel interface = models.front();
  interface.target.name =
      join(map_each(models, [](const CompiledModel& each) { return each.target.name; }), ",");
  files.write(name + ".h", header_text(name, interface));

  std::vector<LibraryPart> parts;
  std::vector<fs::path> weights;
  for (const CompiledModel& model : models) {
    const std::string stem = parts.empty() ? "weights" : fmt::format("weights_{}", parts.size());
    parts.push_back({&model, fmt::format("{}_{}", name, stem)});
    weights.push_back(files.scratch() / (stem + ".o"));
    write_data_object(weights.back(), model.target, parts.back().weights_symbol, model.weights);
  }
  const std::string entries = compile_entries(name, parts);
  std::vector<ArchiveMember> members = {{"entries.o", entries}};
  for (const CompiledModel& model : models) {
    for (const KernelObject& kernel : model.kernels)
      members.push_back({kernel.symbol + ".o", kernel.bytes});
  }
  const fs::path archive = files.add(name + ".a");
  write_archive(archive, members, weights);
  for (const fs::path& file : weights) fs::remove(file);

  std::vector<fs::path> inputs = {archive};
  append(inputs, write_stand_ins(interface.target, files.scratch()));
  link_shared_library(files.add(name + ".so"), inputs, name + ".so");
}

}  // namespace tilewright
