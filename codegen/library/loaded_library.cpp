#include "codegen/library/loaded_library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "codegen/library/staged_files.h"
#include "ir/error.h"
#include "ir/support.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

#ifdef __aarch64__
constexpr int kOwnMachine = EM_AARCH64;
#else
constexpr int kOwnMachine = EM_X86_64;
#endif

/// The loader would call a foreign library missing, and crash on one that was cut short.
void check_is_loadable(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream)
    refuse("cannot read {}: {}", quote(file.string()), std::generic_category().message(errno));
  ElfW(Ehdr) header = {};
  stream.read(reinterpret_cast<char*>(&header), sizeof header);
  if (!stream || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    refuse("{} is no shared library; give the NAME.so that compile wrote", quote(file.string()));
  }
  if (header.e_machine != kOwnMachine) {
    refuse("{} is for another kind of processor; compile it with --target host",
           quote(file.string()));
  }
  if (header.e_shoff + (size_t{header.e_shnum} * header.e_shentsize) > file_size(file)) {
    refuse("{} is cut short; copy or compile it again", quote(file.string()));
  }
}

/// The loader knows a library by its path, and would hand back an older build that is still
/// loaded. Under a fresh path, it goes by the file itself.
std::shared_ptr<void> open_afresh(const fs::path& file) {
  check_is_loadable(file);
  const StagedFiles folder(fs::temp_directory_path());
  const fs::path link = folder.scratch() / fmt::format("{}.so", next_id());
  create_symlink(absolute(file), link);
  void* library = dlopen(link.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return {library, dlclose};
  std::string_view reason = dlerror();
  if (reason.starts_with(link.string() + ": ")) reason.remove_prefix(link.string().size() + 2);
  refuse("cannot load {}: {}", quote(file.string()), reason);
}

/// A mapping takes no memory of its own, and no file descriptor.
std::shared_ptr<const char> map_file(const fs::path& file, size_t bytes) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor, 0);
  close(descriptor);
  if (start == MAP_FAILED) refuse("cannot map {} into memory", quote(file.string()));
  return {static_cast<const char*>(start), [start, bytes](const char*) { munmap(start, bytes); }};
}

}  // namespace

LoadedLibrary::LoadedLibrary(const fs::path& file, const std::string& name, int threads)
    : library_(open_afresh(file)),
      image_bytes_(file_size(file)),
      image_(map_file(file, image_bytes_)) {
  const auto look_for = [&]<typename Function>(const char* suffix, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(library_.get(), (name + suffix).c_str()));
  };
  const auto find = [&](const char* suffix, auto*& function) {
    look_for(suffix, function);
    if (function != nullptr) return;
    refuse("{} has no function {}; if it was renamed, give the name that it was compiled under",
           quote(file.string()), quote(name + suffix));
  };
  tw_context* (*create)(int) = nullptr;
  decltype(&tw_destroy) destroy = nullptr;
  const char* (*describe)() = nullptr;
  find("_signature", describe);
  find("_create", create);
  find("_destroy", destroy);
  find("_call", call_);
  find("_error", error_);
  look_for("_synchronize", synchronize_);
  look_for("_reset", reset_);
  look_for("_seed", seed_);
  signature_ = describe();
  context_.reset(create(threads), destroy);
  if (!context_) refuse("{}: {}", file.string(), error_(nullptr));
}

void LoadedLibrary::call(const std::vector<tw_tensor>& inputs, std::vector<tw_tensor>& outputs,
                         const std::function<void()>& on_return) {
  const std::scoped_lock lock(turn_);
  if (call_(context_.get(), inputs.data(), static_cast<int>(inputs.size()), outputs.data(),
            static_cast<int>(outputs.size())) != TW_OK) {
    throw UserError(error_(context_.get()));
  }
  on_return();
}

void LoadedLibrary::reset() {
  const std::scoped_lock lock(turn_);
  if (reset_ != nullptr) reset_(context_.get());
}

void LoadedLibrary::seed(uint64_t seed) {
  const std::scoped_lock lock(turn_);
  if (seed_ != nullptr) seed_(context_.get(), seed);
}

void LoadedLibrary::synchronize() {
  const std::scoped_lock lock(turn_);
  if (synchronize_ != nullptr && synchronize_(context_.get()) != TW_OK) {
    throw UserError(error_(context_.get()));
  }
}

}  // namespace tilewright
