#include "codegen/library/data_object.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "codegen/llvm/targets.h"
#include "runtime/model.h"

namespace tilewright {
namespace {

enum Section : uint8_t { kNone, kData, kAnchor, kStackNote, kSymbols, kStrings, kSectionCount };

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

/// All of the object that comes before its data, which has the section type `kind`.
std::string front_bytes(const Target& target, const DataBlock& block, Elf64_Word kind) {
  const auto bytes = static_cast<Elf64_Xword>(block.bytes);
  std::string strings(1, '\0');
  const auto add_string = [&](const std::string& text) {
    const auto position = static_cast<Elf64_Word>(strings.size());
    strings += text + '\0';
    return position;
  };
  const bool has_large_sections = !is_aarch64(target);

  Front front = {.header = file_header(target)};
  front.symbols[1] = {.st_name = add_string(block.symbol),
                      .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                      .st_other = STV_HIDDEN,
                      .st_shndx = kData,
                      .st_size = bytes};
  front.sections[kData] = {.sh_name = add_string(has_large_sections ? ".lrodata" : ".rodata"),
                           .sh_type = kind,
                           .sh_flags = SHF_ALLOC | (has_large_sections ? kLargeSectionFlag : 0),
                           .sh_size = bytes,
                           .sh_addralign = TW_ALIGNMENT};
  // A linker joins this empty section to the one above, and then gives both room in the file.
  front.sections[kAnchor] = {.sh_name = front.sections[kData].sh_name,
                             .sh_type = SHT_PROGBITS,
                             .sh_flags = front.sections[kData].sh_flags};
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
  return std::string(reinterpret_cast<const char*>(&front), sizeof(Front)) + strings;
}

}  // namespace

Array stored_object(const Target& target, const DataBlock& block) {
  const std::string front = front_bytes(target, block, SHT_PROGBITS);
  Array object(DType::U8, {std::ssize(front) + block.bytes});
  std::ranges::copy(front, reinterpret_cast<char*>(object.data()));
  return object;
}

std::string reserving_object(const Target& target, const DataBlock& block) {
  return front_bytes(target, block, SHT_NOBITS);
}

}  // namespace tilewright
