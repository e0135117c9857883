// What can be done with a pipeline. Work that lets go of the GIL takes a copy of it, so that
// another thread may go on scheduling.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "codegen/llvm/targets.h"
#include "driver/compile/fingerprint.h"
#include "driver/tilewright.h"
#include "ir/growth.h"
#include "ir/large_stack.h"
#include "python/bindings.h"
#include "python/output_shapes.h"

namespace tilewright::python {
namespace {

namespace fs = std::filesystem;
using Sizes = std::map<std::string, int64_t>;
using Samples = std::map<std::string, std::variant<int64_t, std::vector<int64_t>>>;
using Names = std::vector<std::string>;

void make_options(PipelineOptions* options, const std::string& target, int threads,
                  const std::optional<fs::path>& database, bool optimize, bool winograd,
                  bool bf16) {
  new (options) PipelineOptions{target, threads, database.value_or(""), optimize, winograd, bf16};
}

Pipeline load(const fs::path& file, const Sizes& dims, const Samples& samples,
              const std::map<std::string, std::vector<int64_t>>& shapes, const Names& outputs,
              const Names& gradients, const std::map<std::string, Tensor>& constants,
              const std::map<std::string, std::string>& states) {
  const auto check = [](const std::string& name, int64_t size) {
    if (size < 0) refuse("{} cannot have the size {}; give 0 or more", quote(name), size);
  };
  for (const auto& [name, size] : dims) check(name, size);
  std::map<std::string, std::vector<int64_t>> lists;
  for (const auto& [name, sizes] : samples) {
    lists[name] = match(
        sizes, [](int64_t size) { return std::vector{size}; },
        [](const std::vector<int64_t>& list) { return list; });
  }
  for (const auto& [name, shape] : shapes) {
    for (const int64_t size : shape) check(name, size);
  }
  ImportOptions options{dims, lists, shapes, outputs, gradients, {}, states};
  for (const auto& [name, value] : constants)
    options.constants.emplace(name, collect({value}).stages.front().as<Constant>()->data);
  return without_gil([&] { return Pipeline::load(file, options); });
}

template <typename Work>
auto on_copy(const Pipeline& pipeline, const Work& work) {
  const Pipeline copy = pipeline;  // NOLINT(performance-unnecessary-copy-initialization)
  return without_gil([&] { return work(copy); });
}

nb::str fingerprint_of(const Pipeline& self, const PipelineOptions& options) {
  return as_text(on_copy(self, [&](const Pipeline& copy) {
    const ModelOptions settings = copy.model_options(options);
    const Target target = resolve_target(options.target, options.threads);
    check_runs_here(target);
    return run_on_large_stack([&] { return fingerprint(settings, target); });
  }));
}

/// Returns the warnings.
nb::list compile_shared(const Pipeline& self, const fs::path& stem,
                        const PipelineOptions& options) {
  return as_texts(on_copy(self, [&](const Pipeline& copy) {
    ModelOptions settings = copy.model_options(options);
    settings.writes_archive = false;
    return run_on_large_stack([&] { return compile_model(settings, stem).build.warnings; });
  }));
}

Pipeline backward(const Pipeline& self, const std::vector<size_t>& positions) {
  return on_copy(self, [&](const Pipeline& copy) { return copy.backward(positions); });
}

/// The name and the type of each.
template <auto kPorts>
nb::list ports(const Pipeline& self) {
  nb::list found;
  for (const auto& [name, tensor] : self.model().*kPorts)
    found.append(nb::make_tuple(as_text(name), as_text(numpy_name(tensor.type()))));
  return found;
}

std::map<std::string, Expr> input_sizes(const Pipeline& self) {
  std::map<std::string, Expr> sizes;
  for (const Port& input : self.model().inputs) {
    for (const Var& size : sizes_in(input.tensor.shape())) sizes.emplace(size.name(), Index(size));
  }
  return sizes;
}

bool is_pure(const Pipeline& self) {
  const ControlFlow& control = self.model().control;
  return !control.random && control.state_sizes.empty();
}

nb::tuple compile(const Pipeline& self, const fs::path& stem, const PipelineOptions& options) {
  const CompileResult result =
      on_copy(self, [&](const Pipeline& copy) { return copy.write_library(stem, options); });
  return nb::make_tuple(result.files, as_texts(result.build.warnings));
}

nb::tuple bench(const Pipeline& self, double seconds, const PipelineOptions& options) {
  const BenchResult result =
      on_copy(self, [&](const Pipeline& copy) { return copy.bench({seconds, true}, options); });
  return nb::make_tuple(as_text(report(result)), as_text(to_json(result)), as_text(to_html(result)),
                        as_texts(result.build.warnings));
}

template <auto kMethod>
nb::str listing(const Pipeline& self, const PipelineOptions& options) {
  return as_text(on_copy(self, [&](const Pipeline& copy) { return (copy.*kMethod)(options); }));
}

}  // namespace

void bind_pipelines(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<PipelineOptions>(module, "Options")
      .def("__init__", make_options, nb::kw_only(), "target"_a = "host", "threads"_a = 0,
           "db"_a = nb::none(), "optimize"_a = true, "winograd"_a = true, "bf16"_a = false)
      .def_ro("threads", &PipelineOptions::threads);
  nb::class_<Pipeline>(module, "Pipeline")
      .def(nb::init<const std::vector<Tensor>&, const std::vector<Tensor>&>())
      .def_static("load", load, "file"_a, nb::kw_only(), "dims"_a = Sizes(),
                  "samples"_a = nb::dict(), "shapes"_a = nb::dict(), "outputs"_a = Names(),
                  "gradients"_a = Names(), "constants"_a = nb::dict(), "states"_a = nb::dict())
      .def("copy", [](const Pipeline& self) { return self; })
      .def("files", &Pipeline::files)
      .def("schedule", &Pipeline::schedule)
      .def("add_schedules", &Pipeline::add_schedules)
      .def("inputs", ports<&Graph::inputs>)
      .def("outputs", ports<&Graph::outputs>)
      .def("output_shapes", output_shapes)
      .def("sizes", input_sizes)
      .def("require", [](Pipeline& self, const Expr& condition,
                         const std::string& message) { self.require({condition, message}); })
      .def("is_pure", is_pure)
      .def("backward", backward)
      .def("fingerprint", fingerprint_of)
      .def("compile_shared", compile_shared)
      .def("compile", compile)
      .def("bench", bench)
      .def("loops", listing<&Pipeline::loops>)
      .def("schedule_text", listing<&Pipeline::schedule_text>);
}

}  // namespace tilewright::python
