// A fixture that builds and runs what `--target c` has written as net.c.
#pragma once

#include <string>

#include "tests/cli/caller.h"

namespace tilewright {

class CTarget : public Caller {
 protected:
  static inline const std::string gcc = "gcc -std=c99 -pedantic -Wall -Wextra -Werror ";
  static inline const std::string clang =
      TILEWRIGHT_CLANG " -std=c99 -pedantic -Wall -Wextra -Werror ";
  /// Clang, because GCC's sanitizer knows fewer kinds of undefined behaviour.
  static inline const std::string sanitized =
      clang + "-fsanitize=address,undefined -fno-sanitize-recover=all ";
};

}  // namespace tilewright
