#include "driver/compile/pass_dump.h"

#include <fmt/format.h>

#include <fstream>

#include "codegen/library/staged_files.h"
#include "ir/error.h"

namespace tilewright {

void PassDump::write(std::string_view pass, const std::string& text) {
  const std::filesystem::path file =
      options_.dump_folder / fmt::format("{}.{:02}.{}.txt", subject_, count_++, pass);
  check_is_no_source(file, {options_.model, options_.database});
  std::error_code ignored;  // Writing the file then fails too.
  create_directories(options_.dump_folder, ignored);
  if (!(std::ofstream(file) << text << std::flush)) {
    refuse("cannot write {}; give --dump-passes a folder that you may write to",
           quote(file.string()));
  }
}

}  // namespace tilewright
