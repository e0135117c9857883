#include "codegen/library/data_object.h"

#include <elf.h>

#include <array>

#include "codegen/library/staged_files.h"
#include "codegen/llvm/targets.h"
#include "runtime/model.h"

namespace tilewright {
namespace {

enum Section : uint8_t { kNone, kData, kStackNote, kSymbols, kStrings, kSectionCount };

/// Linkers put such a section out of the way of the rest, which must stay within 2 GB.
constexpr uint64_t kLargeSectionFlag = 0x10000000;  // SHF_X86_64_LARGE

/// The start of the file. The strings follow it, and then the data.
struct Front {
  Elf64_Ehdr header;
  std::array<Elf64_Shdr, kSectionCount> sections;
  std::array<Elf64_Sym, 2> symbols;
};

Elf64_Ehdr file_header(const Target& target) {
  return {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
          .e_type = ET_REL,
          .e_machine = static_cast<Elf64_Half>(is_aarch64(target) ? EM_AARCH64 : EM_X86_64),
          .e_version = EV_CURRENT,
          .e_shoff = offsetof(Front, sections),
          .e_ehsize = sizeof(Elf64_Ehdr),
          .e_shentsize = sizeof(Elf64_Shdr),
          .e_shnum = kSectionCount,
          .e_shstrndx = kStrings};
}

}  // namespace

void write_data_object(const std::filesystem::path& path, const Target& target,
                       const std::string& symbol, const Array& data) {
  std::string strings(1, '\0');
  const auto add_string = [&](const std::string& text) {
    const auto position = static_cast<Elf64_Word>(strings.size());
    strings += text + '\0';
    return position;
  };
  const bool has_large_sections = !is_aarch64(target);

  Front front = {.header = file_header(target)};
  front.symbols[1] = {.st_name = add_string(symbol),
                      .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                      .st_other = STV_HIDDEN,
                      .st_shndx = kData,
                      .st_size = data.bytes()};
  front.sections[kData] = {.sh_name = add_string(has_large_sections ? ".lrodata" : ".rodata"),
                           .sh_type = SHT_PROGBITS,
                           .sh_flags = SHF_ALLOC | (has_large_sections ? kLargeSectionFlag : 0),
                           .sh_size = data.bytes(),
                           .sh_addralign = TW_ALIGNMENT};
  // Without this, GNU ld would make the program's stack executable.
  front.sections[kStackNote] = {.sh_name = add_string(".note.GNU-stack"), .sh_type = SHT_PROGBITS};
  front.sections[kSymbols] = {.sh_name = add_string(".symtab"),
                              .sh_type = SHT_SYMTAB,
                              .sh_offset = offsetof(Front, symbols),
                              .sh_size = sizeof(front.symbols),
                              .sh_link = kStrings,
                              .sh_info = 1,  // The first global symbol.
                              .sh_addralign = alignof(Elf64_Sym),
                              .sh_entsize = sizeof(Elf64_Sym)};
  front.sections[kStrings] = {
      .sh_name = add_string(".strtab"), .sh_type = SHT_STRTAB, .sh_offset = sizeof(Front)};

  const int64_t data_offset = round_up(sizeof(Front) + strings.size(), TW_ALIGNMENT);
  strings.resize(data_offset - sizeof(Front));
  front.sections[kStrings].sh_size = strings.size();
  front.sections[kData].sh_offset = data_offset;
  write_file(path, {{reinterpret_cast<const char*>(&front), sizeof(Front)},
                    strings,
                    {reinterpret_cast<const char*>(data.data()), data.bytes()}});
}

}  // namespace tilewright
