// Sessions that share a database and a set of cores take turns, so that one does not compile while
// another measures.
#pragma once

#include <filesystem>
#include <functional>

#include "autotune/descriptor.h"

namespace tilewright::tuning {

class Turns {
 public:
  explicit Turns(const std::filesystem::path& database);

  /// Ends this session's turn, and waits for its next one while `keep_waiting`. If that runs out
  /// first, as it does behind a suspended session, the caller goes on out of turn.
  void take(const std::function<bool()>& keep_waiting);

 private:
  bool try_lock(int64_t byte, int16_t type);

  Descriptor file_;
  /// Two bytes far beyond the end of the file are locked: a gate here, and the turn after it.
  int64_t gate_;
};

}  // namespace tilewright::tuning
