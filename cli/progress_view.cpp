#include "cli/progress_view.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "driver/reports/reports.h"

namespace tilewright {
namespace {

constexpr size_t kBarWidth = 10;
constexpr double kSecondsPerLine = 5;
constexpr double kSecondsPerFrame = 0.2;

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

/// The cursor cannot go back to a line that has scrolled away.
size_t rows_that_fit() {
  constexpr int kOtherLines = 4;
  winsize size = {};
  const int height =
      ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
  return std::max(height - kOtherLines, 0);
}

}  // namespace

ProgressView::ProgressView() : is_terminal_(can_redraw()) {}

ProgressView::~ProgressView() {
  if (lines_ > 0) redraw("");
}

void ProgressView::show(const TuneProgress& progress) {
  if (progress.elapsed_seconds < next_seconds_) return;
  next_seconds_ = progress.elapsed_seconds + (is_terminal_ ? kSecondsPerFrame : kSecondsPerLine);
  if (!is_terminal_) {
    std::fprintf(stderr, "%s\n", report(progress).c_str());
    return;
  }
  const double done = progress.elapsed_seconds / (progress.elapsed_seconds + progress.seconds_left);
  const std::string bar(static_cast<size_t>(done * kBarWidth), '#');
  const size_t rows = rows_that_fit();
  redraw(fmt::format("{}[{:{}}] {}\n", rows > 0 ? report_kernels(progress, rows) + "\n" : "", bar,
                     kBarWidth, report(progress)));
}

/// Without wrapping, or a narrow terminal would take more lines than are counted here.
void ProgressView::redraw(const std::string& text) {
  const std::string up = lines_ > 0 ? fmt::format("\033[{}A", lines_) : "";
  std::fprintf(stderr, "\r%s\033[J\033[?7l%s\033[?7h", up.c_str(), text.c_str());
  lines_ = std::ranges::count(text, '\n');
}

}  // namespace tilewright
