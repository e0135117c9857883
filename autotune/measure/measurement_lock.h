// Sessions that share a database and a set of cores take turns, so that one does not compile while
// another measures.
#pragma once

#include <filesystem>
#include <functional>

#include "autotune/descriptor.h"

namespace tilewright::tuning {

class MeasurementLock {
 public:
  explicit MeasurementLock(const std::filesystem::path& database);

  /// Releases the lock, and waits for it again for as long as `keep_waiting`. If that runs out
  /// first, as it does behind a suspended session, the caller goes on without the lock.
  void take(const std::function<bool()>& keep_waiting);

 private:
  bool try_lock(int64_t byte, int16_t type);

  Descriptor file_;
  /// Two bytes far beyond the end of the file are locked: a gate here, and the lock itself after
  /// it.
  int64_t gate_;
};

}  // namespace tilewright::tuning
