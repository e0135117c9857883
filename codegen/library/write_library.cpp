#include "codegen/library/write_library.h"

#include "codegen/library/data_object.h"
#include "codegen/library/interface.h"
#include "codegen/llvm/entries.h"
#include "codegen/llvm/link.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

/// Empty libraries under the names of the system's. The linker only copies those names, so the real
/// ones need not be installed for the target.
std::vector<fs::path> write_stand_ins(const Target& target, const fs::path& folder) {
  const fs::path empty = folder / "empty.o";
  write_data_object(empty, target, "nothing", Array(DType::U8, {0}));
  std::vector<fs::path> libraries;
  for (const char* name : {"libgomp.so.1", "libm.so.6", "libc.so.6"}) {
    libraries.push_back(folder / name);
    link_shared_library(libraries.back(), {empty}, name);
  }
  return libraries;
}

}  // namespace

void write_library(const std::string& name, const CompiledModel& model, StagedFiles& files) {
  files.write(name + ".h", header_text(name, model));

  const std::string weights_symbol = name + "_weights";
  const fs::path weights = files.scratch() / "weights.o";
  write_data_object(weights, model.target, weights_symbol, model.weights);
  const std::string entries = compile_entries(name, model, weights_symbol);
  std::vector<ArchiveMember> members = {{"entries.o", entries}};
  for (const KernelObject& kernel : model.kernels) {
    members.push_back({kernel.symbol + ".o", kernel.bytes});
  }
  const fs::path archive = files.add(name + ".a");
  write_archive(archive, members, {weights});
  fs::remove(weights);

  std::vector<fs::path> inputs = {archive};
  append(inputs, write_stand_ins(model.target, files.scratch()));
  link_shared_library(files.add(name + ".so"), inputs);
}

}  // namespace tilewright
