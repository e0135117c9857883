#include "codegen/llvm/link.h"

#include <lld/Common/Driver.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Object/ObjectFile.h>

#include <mutex>

#include "ir/error.h"
#include "ir/support.h"

LLD_HAS_DRIVER(elf)

namespace tilewright {

namespace fs = std::filesystem;

namespace {

/// The first byte of `name` in the memory that holds `object`.
const char* find_bytes(const llvm::object::ObjectFile& object, const std::string& name) {
  for (const llvm::object::SymbolRef& symbol : object.symbols()) {
    if (llvm::cantFail(symbol.getName()) != name) continue;
    const llvm::object::SectionRef section = *llvm::cantFail(symbol.getSection());
    ensure(!section.isVirtual(), "a symbol has bytes in its file");
    return llvm::cantFail(section.getContents()).data() +
           (llvm::cantFail(symbol.getAddress()) - section.getAddress());
  }
  internal_error("a library lacks the symbol " + name);
}

}  // namespace

void write_archive(const fs::path& path, const std::vector<ArchiveMember>& members) {
  const auto check = [&](const std::string& problem) {
    if (!problem.empty()) refuse("cannot write {}: {}", quote(path.string()), problem);
  };
  const std::vector<llvm::NewArchiveMember> contents =
      map_each(members, [](const ArchiveMember& member) {
        return llvm::NewArchiveMember(llvm::MemoryBufferRef(member.bytes, member.name));
      });

  std::error_code error;
  llvm::raw_fd_ostream stream(path.native(), error);
  if (error) check(error.message());
  std::string problem = llvm::toString(llvm::writeArchiveToStream(
      stream, contents, llvm::SymtabWritingMode::NormalSymtab, llvm::object::Archive::K_GNU,
      /*Deterministic=*/true, /*Thin=*/false));
  stream.close();
  if (stream.has_error()) problem = stream.error().message();
  stream.clear_error();  // Or its destructor would end the process.
  check(problem);
}

void link_shared_library(const fs::path& path, const std::vector<fs::path>& inputs,
                         const std::string& soname) {
  // A mapped output file would turn a full disk into a signal.
  std::vector<const char*> arguments = {"ld.lld",      "--shared",   "--no-mmap-output-file",
                                        "--threads=1", "-Bsymbolic", "-znow",
                                        "-o",          path.c_str(), "--whole-archive"};
  for (const fs::path& input : inputs) arguments.push_back(input.c_str());
  if (!soname.empty()) append(arguments, std::array{"--soname", soname.c_str()});

  static std::mutex only_one;  // LLD keeps its state in globals.
  const std::scoped_lock lock(only_one);
  std::string log;
  llvm::raw_string_ostream stream(log);
  const lld::Result result = lld::lldMain(arguments, stream, stream, {{lld::Gnu, lld::elf::link}});
  if (result.retCode == 0) return;
  const std::string problem = llvm::StringRef(log).trim().str();
  if (llvm::StringRef(log).contains(
          "failed to ")) {  // How LLD starts a failure of the file system.
    refuse("cannot write {}: {}", quote(path.string()), problem);
  }
  internal_error("the linker refused our objects: " + problem);
}

int64_t file_offset_of(const std::string& symbol, const fs::path& path) {
  auto file = llvm::object::createBinary(path.native());
  if (!file) refuse("cannot read {}: {}", quote(path.string()), llvm::toString(file.takeError()));
  const llvm::object::Binary* holder = file->getBinary();
  const char* start = holder->getData().data();
  std::unique_ptr<llvm::object::Binary> member;
  if (const auto* archive = llvm::dyn_cast<llvm::object::Archive>(holder)) {
    member = llvm::cantFail(llvm::cantFail(archive->findSym(symbol)).value().getAsBinary());
    holder = member.get();
  }
  return find_bytes(llvm::cast<llvm::object::ObjectFile>(*holder), symbol) - start;
}

}  // namespace tilewright
