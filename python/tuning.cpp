// Tuning sessions, and what a cluster needs to know about machines and records.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <mutex>

#include "codegen/llvm/targets.h"
#include "driver/tilewright.h"
#include "python/bindings.h"

namespace tilewright::python {
namespace {

nb::dict describe(const TuneProgress& progress, const std::string& text) {
  nb::dict fields;
  fields["trials"] = progress.trials;
  fields["elapsed_seconds"] = progress.elapsed_seconds;
  fields["untuned_seconds"] = progress.default_seconds;
  fields["tuned_seconds"] = progress.best_seconds;
  fields["text"] = as_text(text);
  return fields;
}

/// One thread runs it while another watches and may stop it, so the tuner never calls Python.
class Session {
 public:
  explicit Session(const Pipeline& pipeline) : pipeline_(pipeline) {}

  nb::tuple run(double seconds, const PipelineOptions& options, uint64_t seed, uint64_t share,
                uint64_t shares) {
    const TuneControls controls{.seed = seed,
                                .should_stop = [this] { return is_stopped_.load(); },
                                .shard = {share, shares}};
    const auto note = [this](const TuneProgress& progress) {
      const std::scoped_lock lock(mutex_);
      news_ = progress;
    };
    const TuneResult result =
        without_gil([&] { return pipeline_.tune(seconds, options, note, controls); });
    nb::dict fields = describe(result.totals, report(result));
    fields["has_converged"] = result.ending == TuneEnding::Converged;
    return nb::make_tuple(fields, as_texts(result.warnings));
  }

  /// Returns None if nothing has happened since the last time.
  nb::object take_news() {
    std::unique_lock lock(mutex_);
    const std::optional<TuneProgress> news = std::exchange(news_, std::nullopt);
    lock.unlock();
    if (!news) return nb::none();
    return describe(*news, report(*news));
  }

  void stop() { is_stopped_ = true; }

 private:
  Pipeline pipeline_;
  std::atomic<bool> is_stopped_ = false;
  std::mutex mutex_;
  std::optional<TuneProgress> news_;
};

}  // namespace

void bind_tuning(nb::module_& module) {
  nb::class_<Session>(module, "Session")
      .def(nb::init<const Pipeline&>())
      .def("run", &Session::run)
      .def("take_news", &Session::take_news)
      .def("stop", &Session::stop);
  module.def("resolve_target", [](const std::string& spelling, int threads) {
    const Target target = resolve_target(spelling, threads);
    return nb::make_tuple(target.name, target.cpu, target.threads);
  });
  module.def("describe_machine", [](const std::string& spelling) {
    const Machine machine = describe_machine(target_to_run(spelling, 0));
    return nb::make_tuple(machine.host_target, as_text(machine.gpu), machine.cores);
  });
  module.def("merge_databases", [](const std::vector<std::filesystem::path>& sources,
                                   const std::filesystem::path& destination) {
    return as_texts(merge_databases(sources, destination).warnings);
  });
  module.def("append_database", append_database);
}

}  // namespace tilewright::python
