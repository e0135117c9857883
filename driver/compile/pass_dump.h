// The files that --dump-passes asks for: the graph or a kernel's loops, after each pass.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "driver/compile/options.h"

namespace tilewright {

/// Writes SUBJECT.00.FIRST_PASS.txt, SUBJECT.01.SECOND_PASS.txt and so on. Each file is written at
/// once, so the last one shows what a failing pass was given.
class PassDump {
 public:
  PassDump(const ModelOptions& options, std::string subject)
      : options_(options), subject_(std::move(subject)) {}

  [[nodiscard]] bool is_wanted() const { return !options_.dump_folder.empty(); }

  /// Does nothing unless dumps are wanted.
  template <typename Form>
  void operator()(std::string_view pass, const Form& form) {
    if (is_wanted()) write(pass, to_string(form));
  }

 private:
  void write(std::string_view pass, const std::string& text);

  const ModelOptions& options_;
  std::string subject_;
  int count_ = 0;
};

}  // namespace tilewright
