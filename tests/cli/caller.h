// A fixture that calls the library `net` from a C program, in a process of its own.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "te/array.h"
#include "tests/cli/sandbox.h"

namespace tilewright {

class Caller : public Sandbox {
 protected:
  /// Builds tests/cli/programs/call_exactly.c.
  [[nodiscard]] Outcome build(const std::string& compiler,
                              const std::string& library = "net.c") const;
  /// Builds it for an emulator, which then runs it.
  [[nodiscard]] Outcome build_for_aarch64(const std::string& flags = "");

  /// Runs that program. The results have the types and shapes of `expected`, or the test fails.
  [[nodiscard]] std::vector<Array> call(const std::vector<Array>& inputs,
                                        const std::vector<Array>& expected) const;
  /// The message with which the library must refuse `inputs`.
  [[nodiscard]] std::string refusal(const std::vector<Array>& inputs, size_t output_count) const;

  /// Compiles a stored case with `flags`.
  [[nodiscard]] Outcome compile_case(const std::filesystem::path& folder,
                                     const std::string& flags) const;
  /// Expects the program to give each data set of the case its results, or its refusal.
  void check_case(const std::filesystem::path& folder) const;

  /// The command that runs the program, if this processor should not.
  std::string emulator;

 private:
  [[nodiscard]] Outcome run(const std::string& request) const;
};

/// Whether qemu-user and a C library for AArch64 are installed. conda-forge's toolchain lacks them.
bool has_emulators();

/// For tests that have nothing to run without those.
class EmulatedCaller : public Caller {
 protected:
  void SetUp() override {
    if (!has_emulators()) GTEST_SKIP() << "qemu-user is not installed";
  }
};

/// The others are refused before a target matters.
std::vector<std::filesystem::path> cases_that_compile();

}  // namespace tilewright
