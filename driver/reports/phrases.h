// The pieces that the commands' reports are made of.
#pragma once

#include <string>
#include <vector>

#include "driver/compile/build_model.h"
#include "driver/compile/kernel_summary.h"
#include "driver/reports/text_table.h"

namespace tilewright::phrases {

using Cells = std::vector<std::string>;
constexpr auto kRight = TextTable::Align::Right;

/// A user's text with its control characters escaped, so that it cannot steer the terminal.
std::string printable(const std::string& text);

/// "3 trials", "1.5 MB", "2.31 ms", and GFLOP/s as "104.2".
std::string count_of(size_t count, std::string_view noun);
std::string size_text(int64_t bytes);
std::string time_text(double seconds);
std::string rate_text(double operations, double seconds);
/// "12.5%", and seconds since 1970 as "2030-01-31T12:00:00Z".
std::string share_text(double share);
std::string date_text(int64_t time);
/// Returns a / b, or 0 if `b` is 0.
double ratio(double a, double b);

/// A table of kernels has a number, then its own figures, then what the kernel is.
TextTable kernel_table(const Cells& figure_headings);
Cells kernel_row(size_t position, const KernelSummary& kernel, const Cells& figures);
/// The first few nodes, with their operators.
std::string nodes_text(const KernelSummary& kernel);

/// The width that the reports of `tune` keep to.
constexpr size_t kColumns = 80;
/// "Label:   words", continued under the first word where it is too long. A line that is continued
/// ends in `joint`.
std::string labelled_lines(std::string_view label, const std::vector<std::string>& words,
                           std::string_view joint = "");
std::string labelled_text(std::string_view label, const std::string& text);
/// That the `inputs`, of which there are some, got made-up indices. The line is empty for none.
std::string made_up_text(const std::vector<std::string>& inputs);
std::string made_up_line(const std::vector<std::string>& inputs);
std::string target_line(const Target& target);
/// Where the kernels' schedules came from.
std::string schedules_text(const BuildSummary& build);
/// "batch=4 length=64": the sizes that --sample gave.
std::string sample_text(const std::vector<NamedSize>& sizes);
std::string build_lines(const BuildSummary& build);

}  // namespace tilewright::phrases
