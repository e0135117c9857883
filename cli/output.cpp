#include "cli/output.h"

#include <cerrno>
#include <cstdio>

#include "cli/flag_values.h"
#include "ir/error.h"

namespace tilewright {

namespace fs = std::filesystem;

void print(const std::string& text) {
  const bool is_written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (is_written || errno == EPIPE) return;
  refuse("cannot write to standard output: {}", std::generic_category().message(errno));
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    std::fprintf(stderr, "tilewright: warning: %s\n", warning.c_str());
  }
}

OutputFile::OutputFile(const std::string& flag, fs::path path, const std::vector<fs::path>& taken)
    : path_(path == "/dev/stdout" ? "-" : std::move(path)) {
  for (const fs::path& other : taken) {
    if (!is_same_file(path_, other)) continue;
    throw UsageError(
        fmt::format("{} would overwrite {}, which this command also uses; name another file", flag,
                    quote(other.string())));
  }
  if (!is_wanted() || path_ == "-") return;
  std::error_code ignored;
  if (is_directory(path_, ignored) || !path_.has_filename()) {
    refuse("{} names the folder {}; name a file in it", flag, quote(path_.string()));
  }
  if (is_other(path_, ignored)) return;
  if (is_symlink(path_, ignored) && exists(path_, ignored)) path_ = canonical(path_);
  is_replaced_ = true;
  // Only to try it: held from now on, its folder would be left behind by Ctrl-C.
  const StagedFiles trial(path_.parent_path());
}

void OutputFile::write(const std::string& text, const std::vector<fs::path>& sources) {
  if (path_ != "-") check_is_no_source(path_, sources);
  if (is_replaced_) {
    staged_.emplace(path_.parent_path()).write(path_.filename(), text);
  } else if (path_ == "-") {
    print(text);
  } else {
    write_file(path_, {text});
  }
}

void OutputFile::commit() {
  if (staged_) staged_->commit();
}

}  // namespace tilewright
