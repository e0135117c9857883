// A fixture that builds and runs what `--target c` has written as net.c.
#pragma once

#include <string>
#include <vector>

#include "te/array.h"
#include "tests/cli/sandbox.h"

namespace tilewright {

class CTarget : public Sandbox {
 protected:
  static inline const std::string gcc = "gcc -std=c99 -pedantic -Wall -Wextra -Werror ";
  static inline const std::string clang =
      TILEWRIGHT_CLANG " -std=c99 -pedantic -Wall -Wextra -Werror ";
  /// Clang, because GCC's sanitizer knows fewer kinds of undefined behaviour.
  static inline const std::string sanitized =
      clang + "-fsanitize=address,undefined -fno-sanitize-recover=all ";

  /// Builds tests/cli/programs/call_exactly.c with net.c.
  [[nodiscard]] Outcome build(const std::string& compiler) const;

  /// Runs that program. The results have the types and shapes of `expected`, or the test fails.
  [[nodiscard]] std::vector<Array> call(const std::vector<Array>& inputs,
                                        const std::vector<Array>& expected) const;
  /// The message with which the library must refuse `inputs`.
  [[nodiscard]] std::string refusal(const std::vector<Array>& inputs, size_t output_count) const;

 private:
  [[nodiscard]] Outcome run(const std::string& request) const;
};

}  // namespace tilewright
