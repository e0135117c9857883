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
  write_file(empty, {reserving_object(target, {"nothing"})});
  std::vector<fs::path> libraries;
  for (const char* name :
       {target.is_gpu() ? "libdl.so.2" : "libgomp.so.1", "libm.so.6", "libc.so.6"}) {
    libraries.push_back(folder / name);
    link_shared_library(libraries.back(), {empty}, name);
  }
  return libraries;
}

DataBlock weights_block(const LibraryPart& part) {
  return {part.weights_symbol, part.model->weights.bytes()};
}

void write_static_library(const fs::path& path, std::vector<ArchiveMember> members,
                          const std::vector<LibraryPart>& parts) {
  const std::vector<Array> objects = map_each(parts, [](const LibraryPart& part) {
    return stored_object(part.model->target, weights_block(part));
  });
  for (size_t i = 0; i < parts.size(); ++i) {
    members.push_back({parts[i].weights_symbol + ".o",
                       {reinterpret_cast<const char*>(objects[i].data()), objects[i].bytes()}});
  }
  write_archive(path, members);
}

void write_shared_library(const fs::path& path, const std::vector<ArchiveMember>& code,
                          const std::vector<LibraryPart>& parts, const fs::path& scratch) {
  std::vector<fs::path> inputs = {scratch / "code.a"};
  write_archive(inputs.front(), code);
  for (const LibraryPart& part : parts) {
    inputs.push_back(scratch / fmt::format("weights_{}.o", inputs.size()));
    write_file(inputs.back(), {reserving_object(part.model->target, weights_block(part))});
  }
  append(inputs, write_stand_ins(parts.front().model->target, scratch));
  link_shared_library(path, inputs, path.filename());
}

/// Writes a part's weights over the zeros that stand for them in each of `libraries`.
void fill_in_weights(const LibraryPart& part, const std::vector<fs::path>& libraries) {
  if (part.model->weights.bytes() == 0) return;
  const std::vector<int64_t> starts = map_each(
      libraries, [&](const fs::path& path) { return file_offset_of(part.weights_symbol, path); });
  part.model->weights.for_each_packed([&](int64_t offset, std::string_view bytes) {
    for (size_t i = 0; i < libraries.size(); ++i)
      overwrite_file(libraries[i], starts[i] + offset, bytes);
  });
}

}  // namespace

void write_library(const std::string& name, const std::vector<CompiledModel>& models,
                   StagedFiles& files, Linkage linkage) {
  CompiledModel interface = models.front();
  interface.target.name =
      join(map_each(models, [](const CompiledModel& each) { return each.target.name; }), ",");
  files.write(name + ".h", header_text(name, interface));

  std::vector<LibraryPart> parts;
  for (const CompiledModel& model : models) {
    const std::string suffix = parts.empty() ? "" : fmt::format("_{}", parts.size());
    parts.push_back({&model, fmt::format("{}_weights{}", name, suffix)});
  }
  const std::string entries = compile_entries(name, parts);
  std::vector<ArchiveMember> code = {{"entries.o", entries}};
  for (const CompiledModel& model : models) {
    for (const KernelObject& kernel : model.kernels)
      code.push_back({kernel.symbol + ".o", kernel.bytes});
  }
  std::vector<fs::path> libraries;
  if (linkage == Linkage::StaticAndShared)
    write_static_library(libraries.emplace_back(files.add(name + ".a")), code, parts);
  write_shared_library(libraries.emplace_back(files.add(name + ".so")), code, parts,
                       files.scratch());
  for (const LibraryPart& part : parts) fill_in_weights(part, libraries);
}

}  // namespace tilewright
