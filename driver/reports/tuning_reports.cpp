// The part of driver/reports/reports.h that is about tuning and its records.

#include "driver/reports/phrases.h"
#include "driver/reports/reports.h"

namespace tilewright {
namespace {

using namespace phrases;

double seconds_in_model(const TunedKernel& tuned) {
  return tuned.best_seconds * static_cast<double>(tuned.uses.size());
}

std::string tuned_table(std::span<const TunedKernel> rows, const std::vector<TunedKernel>& all,
                        const std::vector<KernelSummary>& kernels) {
  double total = 0;
  for (const TunedKernel& tuned : all) total += seconds_in_model(tuned);
  TextTable table({{"kernel", kRight},
                   {"uses", kRight},
                   {"trials", kRight},
                   {"default", kRight},
                   {"best", kRight},
                   {"GFLOP/s", kRight},
                   {"share", kRight},
                   {"nodes"}});
  for (const TunedKernel& tuned : rows) {
    const KernelSummary& kernel = kernels[tuned.uses.front()];
    table.add_row({std::to_string(tuned.uses.front()), std::to_string(tuned.uses.size()),
                   kernel.has_user_schedule ? "written" : std::to_string(tuned.trials),
                   time_text(tuned.default_seconds), time_text(tuned.best_seconds),
                   rate_text(kernel.operations, tuned.best_seconds),
                   share_text(ratio(seconds_in_model(tuned), total)), nodes_text(kernel)});
  }
  return table.text(kColumns);
}

/// Takes a TuneProgress or a TunedSample.
std::string gain_text(const auto& times) {
  return fmt::format("{}, from {} untuned ({:.2f}x)", time_text(times.best_seconds),
                     time_text(times.default_seconds),
                     ratio(times.default_seconds, times.best_seconds));
}

std::string trials_line(const TuneResult& result) {
  std::string text = fmt::format("{} in {:.0f} s", count_of(result.totals.trials, "trial"),
                                 result.totals.elapsed_seconds);
  if (result.earlier_trials > 0) text += fmt::format(", after {} on record", result.earlier_trials);
  if (result.ending == TuneEnding::Converged) {
    text += "; the search has converged";
  } else {
    text += result.ending == TuneEnding::Stopped ? "; interrupted, and the same command resumes"
                                                 : "; the same command goes on from here";
  }
  return labelled_text("Tuned", text);
}

std::string model_lines(const TuneResult& result) {
  if (result.totals.best_seconds == 0) return "";
  const auto method = [](bool is_confirmed) {
    return is_confirmed ? "timed in turns" : "estimated";
  };
  std::string text =
      fmt::format("Model:   {}, {}\n", gain_text(result.totals), method(result.is_confirmed));
  for (const TunedSample& sample : result.smaller) {
    if (sample.best_seconds == 0) continue;
    text += labelled_text("Model", fmt::format("at {}: {}, {}", sample_text(sample.sizes),
                                               gain_text(sample), method(sample.is_confirmed)));
  }
  return text;
}

std::string plan_line(const std::map<std::string, int>& changes) {
  const auto describe = [](const auto& change) {
    return fmt::format("{} in {}", change.first, count_of(change.second, "place"));
  };
  return changes.empty() ? "" : labelled_text("Plan", join(map_each(changes, describe)));
}

std::string skipped_line(const std::vector<KernelSummary>& kernels) {
  const auto count = std::ranges::count_if(kernels, &KernelSummary::has_user_schedule);
  if (count == 0) return "";
  return labelled_text(
      "Skipped",
      count_of(count, "kernel") + " with a user schedule; remove a schedule to tune its kernel");
}

Cells listing_row(const DatabaseListing::Entry& entry) {
  Cells cells = {printable(entry.record_key.digest.substr(0, 8)), std::to_string(entry.trials), "",
                 "", "(no schedule yet)"};
  if (!entry.standing) return cells;
  const auto gain = [](double relative) { return fmt::format("{:.2f}x", 1 / relative); };
  if (const auto* plan = std::get_if<tuning::PlanRecord>(&entry.standing->body)) {
    return {cells[0], std::to_string(plan->attempts.size()), "", gain(plan->relative),
            fmt::format("a model's plan, which sets {}", count_of(plan->config.size(), "knob"))};
  }
  const auto& schedule = std::get<tuning::ScheduleRecord>(entry.standing->body);
  return {cells[0], cells[1], schedule.seconds > 0 ? time_text(schedule.seconds) : "",
          schedule.relative ? gain(*schedule.relative) : "", printable(schedule.computes)};
}

}  // namespace

std::string report(const TuneResult& result) {
  return tuned_table(result.totals.tuned, result.totals.tuned, result.totals.kernels) + "\n" +
         target_line(result.target) + made_up_line(result.made_up_indices) + trials_line(result) +
         model_lines(result) + plan_line(result.plan_changes) + skipped_line(result.totals.kernels);
}

std::string report(const TuneProgress& progress) {
  return fmt::format("{}, {:.0f} s left; about {}, from {} ({:.2f}x)",
                     count_of(progress.trials, "trial"), progress.seconds_left,
                     time_text(progress.best_seconds), time_text(progress.default_seconds),
                     ratio(progress.default_seconds, progress.best_seconds));
}

std::string report_kernels(const TuneProgress& progress, size_t most_rows) {
  std::vector<TunedKernel> rows = progress.tuned;
  std::ranges::sort(rows, std::greater(), seconds_in_model);
  rows.resize(std::min(rows.size(), most_rows));
  std::ranges::sort(rows, {}, &TunedKernel::uses);
  return tuned_table(rows, progress.tuned, progress.kernels);
}

std::string report(const DatabaseListing& listing) {
  std::string text;
  const std::vector<DatabaseListing::Entry>& entries = listing.entries;
  size_t trials = 0;
  for (auto entry = entries.begin(); entry != entries.end();) {
    const tuning::RecordKey& first = entry->record_key;
    TextTable table(
        {{"key"}, {"trials", kRight}, {"time", kRight}, {"gain", kRight}, {"computes"}});
    for (; entry != entries.end() && entry->record_key.target == first.target &&
           entry->record_key.threads == first.threads;
         ++entry) {
      table.add_row(listing_row(*entry));
      trials += entry->trials;
    }
    text += target_line({.name = printable(first.target), .threads = first.threads}) +
            table.text() + "\n";
  }
  const auto standing =
      std::ranges::count_if(entries, [](const auto& each) { return each.standing.has_value(); });
  return text + fmt::format("Lines:   {} that apply, {} superseded, {}, {} unreadable\n", standing,
                            listing.superseded_lines, count_of(trials, "trial"),
                            listing.unread_lines);
}

std::string report(const DatabaseChange& change) {
  return fmt::format("{} had {}, and now has {}\n", printable(change.file),
                     count_of(change.lines_before, "line"), change.lines_after);
}

}  // namespace tilewright
