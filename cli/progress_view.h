// A tuning session as it goes, on standard error.
#pragma once

#include "driver/commands/tune.h"

namespace tilewright {

/// On a terminal it redraws a table in place, and clears it at the end. Elsewhere it adds a line
/// every few seconds.
class ProgressView {
 public:
  ProgressView();
  ProgressView(const ProgressView&) = delete;
  ProgressView& operator=(const ProgressView&) = delete;
  ~ProgressView();

  void show(const TuneProgress& progress);

 private:
  void redraw(const std::string& text);

  bool is_terminal_;
  double next_seconds_ = 0;
  /// The lines that are on the screen.
  ptrdiff_t lines_ = 0;
};

}  // namespace tilewright
