#include "driver/commands/verify.h"

#include <cmath>

#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "driver/commands/model_inputs.h"
#include "driver/commands/verify/bisect_passes.h"
#include "driver/commands/verify/check_kernels.h"
#include "driver/commands/verify/quantization_steps.h"
#include "driver/compile/build_model.h"
#include "driver/compile/listings.h"
#include "frontends/data_set.h"
#include "frontends/tensor_file.h"
#include "graph/interpret_graph.h"
#include "te/spot_check.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;
using Files = std::map<std::string, fs::path>;

/// The inputs of successive calls.
using Calls = std::vector<std::vector<Array>>;

constexpr double kMostInterpretedSteps = 5e7;
/// Only later calls read what a state has kept.
constexpr size_t kCallsWithState = 3;
/// The references multiply in f32. The type tf32 has three more bits than bf16.
constexpr double kBf16Error = 2e-2;
constexpr double kTf32Error = kBf16Error / 8;

/// A kernel's definition shows a rounding to bf16, but not one by the tensor cores.
Tolerance on_target(Tolerance tolerance, const Target& target) {
  const auto rounds = [](const Instruction* each) { return !each->llvm_rounding.empty(); };
  if (!tolerance.is_given() && std::ranges::any_of(target.instructions, rounds))
    tolerance.rounded_factors = kTf32Error;
  return tolerance;
}

ModelOptions with_definition(ModelOptions options) {
  if (!options.definition) {
    options.definition = std::make_shared<Model>(load_model(options.model, options.import));
  }
  return options;
}

std::vector<fs::path> data_sets_for(const ModelOptions& options, const VerifyOptions& request) {
  if (request.data.empty()) {
    const bool looks_beside = request.inputs.empty() && !options.model.empty() &&
                              options.import.states.empty() && options.import.constants.empty();
    return looks_beside ? find_data_sets(options.model.parent_path()) : std::vector<fs::path>{};
  }
  if (!is_directory(request.data)) {
    refuse("{} is not a folder; give a test_data_set_* folder, or one that holds some",
           quote(request.data.string()));
  }
  const std::vector<fs::path> inside = find_data_sets(request.data);
  return inside.empty() ? std::vector{request.data} : inside;
}

class Verifier {
 public:
  Verifier(const ModelOptions& options, const Target& target, const Tolerance& tolerance)
      : options_(with_definition(options)),
        target_(target),
        tolerance_(on_target(tolerance, target)),
        plan_(plan_model(options_, target,
                         [&](std::string_view pass, const Graph& graph) {
                           if (pass == "fold_constants" || pass == "import") folded_ = graph;
                         })),
        build_(build_model(plan_, target, options_)),
        result_{build_.summary} {
    write_listings_here(plan_, build_, options_);
  }

  void check_data_set(const fs::path& folder) {
    if (!options_.import.states.empty() || !options_.import.constants.empty()) {
      refuse("test data is for the model with all its inputs; drop --state and --set, or --data");
    }
    const Files inputs = data_set_files(folder, "input", names_of(plan_.inputs));
    const Files outputs = data_set_files(folder, "output", names_of(plan_.outputs));
    // Test data knows nothing of the tensors that --output and --grad add.
    const ImportOptions& import = options_.import;
    const bool is_as_tested = import.outputs.empty() && import.gradients.empty();
    for (const auto& [ports, files, role] : {std::tuple(&plan_.inputs, &inputs, "input"),
                                             std::tuple(&plan_.outputs, &outputs, "output")}) {
      for (const Port& port : *ports) {
        if (!is_as_tested || files->contains(port.name)) continue;
        refuse("{} has no {}_N.pb for {}; add one, with that name inside or none",
               quote(folder.string()), role, quote(port.name));
      }
    }
    check(inputs, outputs);
  }

  void check(const Files& input_files, const Files& output_files) {
    Calls calls;
    const std::vector<Array> found = run(input_files, calls);
    std::optional<Reference> computed;
    std::optional<Drift> drift;
    for (size_t i = 0; i < found.size(); ++i) {
      const Port& output = plan_.outputs[i];
      const auto file = output_files.find(output.name);
      const bool has_file = file != output_files.end();
      if (!has_file && !computed) computed = compute_reference(calls);
      const std::string reference = has_file ? file->second.string() : computed->name;
      const Array expected = has_file ? read_tensor(file->second) : computed->outputs[i];
      const Comparison comparison = compare_arrays(found[i], expected, tolerance_for(i));
      const bool differs = !comparison.difference.empty();
      if (differs && !drift) drift = measure_drift(calls);
      if (differs && (drift->nudged.empty() ||
                      !is_within_drift(found[i], expected, drift->nudged[i], drift->plain[i]))) {
        refuse("output {} differs from {}: {}\n{}", quote(output.name), reference,
               comparison.difference, blame(i, calls, expected, has_file));
      }
      result_.checks.push_back({output.name, reference, comparison.largest_error, differs});
    }
  }

  VerifyResult finish() && { return std::move(result_); }

 private:
  struct Reference {
    std::string name;
    std::vector<Array> outputs;
  };

  /// The outputs of the model with and without nudged roundings. Empty where no drift is allowed.
  struct Drift {
    std::vector<Array> nudged;
    std::vector<Array> plain;
  };

  [[nodiscard]] Tolerance tolerance_for(size_t output) const {
    Tolerance allowed = tolerance_;
    if (allowed.is_given()) return allowed;
    allowed.step = quantization_step(folded_.program, folded_.outputs[output].tensor);
    if (options_.bf16 && target_.multiplies_bf16()) allowed.rounded_factors = kBf16Error;
    return allowed;
  }

  /// Drift could hide a small fault, so each kernel must also agree with the interpreter.
  Drift measure_drift(const Calls& calls) {
    const std::optional<Graph> nudged = with_nudged_roundings(folded_);
    if (!nudged || tolerance_.is_given()) return {};
    const KernelCheck kernels = check_kernels(plan_, build_.model, calls, tolerance_);
    if (kernels.kernel) return {};
    result_.checked_elements = std::max(result_.checked_elements, kernels.compared_elements);
    return {run_plainly(*nudged, target_, calls), run_plainly(folded_, target_, calls)};
  }

  /// Adds the inputs that it has used to `calls`. Files fit only the first call of a state that
  /// grows.
  std::vector<Array> run(const Files& files, Calls& calls) const {
    const std::vector<Var>& lasting = plan_.control.state_sizes;
    LoadedModel model(build_.model);
    std::vector<Array> outputs;
    do {
      SizeValues sizes = model.sizes();
      std::erase_if(sizes, [&](const auto& entry) { return !contains(lasting, entry.first); });
      calls.push_back(read_inputs(plan_.inputs, files, MissingInput::IsRandom, sizes));
      try {
        outputs = model.run(calls.back());
      } catch (const UserError& error) {
        if (files.size() == plan_.inputs.size()) throw;
        refuse("{}\nThe inputs were random; give real ones with --input NAME=FILE", error.what());
      }
    } while (!lasting.empty() && files.empty() && calls.size() < kCallsWithState);
    return outputs;
  }

  /// The -O0 build shares the code generator, so the interpreter then looks at single kernels.
  Reference compute_reference(const Calls& calls) {
    const Graph& graph = *options_.definition;
    const std::vector<Array>& inputs = calls.back();
    SizeValues sizes;
    for (size_t i = 0; i < inputs.size(); ++i) note_sizes(graph.inputs[i].tensor, inputs[i], sizes);
    if (interpreter_steps(graph.program, sizes) <= kMostInterpretedSteps) {
      GraphInterpreter interpreter(graph);
      const auto run = [&](const std::vector<Array>& each) { return interpreter.run(each); };
      return {"the interpreter", map_each(calls, run).back()};
    }
    const KernelCheck kernels = check_kernels(plan_, build_.model, calls, tolerance_);
    if (kernels.kernel) refuse("{}", describe(kernels));
    result_.checked_elements += kernels.compared_elements;
    return {"the -O0 build", run_plainly(graph, target_, calls)};
  }

  [[nodiscard]] std::string describe_kernel(size_t position) const {
    const auto nodes = map_each(plan_.kernels[position].nodes,
                                [&](size_t node) { return plan_.nodes[node].describe(); });
    return fmt::format("kernel {}, {}", position, nodes.empty() ? "a copy" : "of " + join(nodes));
  }

  [[nodiscard]] std::string describe(const KernelCheck& check) const {
    return fmt::format(
        "The first kernel that differs from the interpreter is {}: {}\nIf that is more than "
        "rounding, it is a bug in Tilewright; please report it, and try -O0 or no --db meanwhile",
        describe_kernel(*check.kernel), check.difference);
  }

  /// Why the output at `position` is not `expected`: a kernel, the data, a pass or else rounding.
  std::string blame(size_t position, const Calls& calls, const Array& expected, bool is_from_file) {
    const KernelCheck kernels = check_kernels(plan_, build_.model, calls, tolerance_);
    if (kernels.kernel) return describe(kernels);
    const auto is_expected = [&](const std::vector<Array>& outputs) {
      return compare_arrays(outputs[position], expected, tolerance_).difference.empty();
    };
    const auto writer = std::ranges::find_if(plan_.kernels, [&](const Kernel& kernel) {
      return kernel.program.is_output(plan_.outputs[position].tensor);
    });
    const std::string start =
        fmt::format("It is written by {}. Every kernel agrees with the interpreter",
                    describe_kernel(writer - plan_.kernels.begin()));
    if (is_from_file && !is_expected(compute_reference(calls).outputs)) {
      return start +
             ", and the model differs without any optimisation too, so check that the expected "
             "data belongs to this model, or allow for rounding with --rtol and --atol";
    }
    const std::optional<std::string> pass = first_wrong_pass(
        options_, target_,
        [&](const Graph& graph) { return is_expected(run_plainly(graph, target_, calls)); });
    const std::string cause = pass ? "the graph pass " + *pass : "fusing and scheduling the stages";
    return fmt::format(
        "{}, and the model is right without optimisation, but {} changes the result. If that is "
        "rounding, allow for it with --rtol and --atol. If it is more, it is a bug in Tilewright; "
        "please "
        "report it, and try {} meanwhile",
        start, cause, pass == "apply_winograd" ? "--no-winograd" : "-O0");
  }

  ModelOptions options_;
  const Target& target_;
  Tolerance tolerance_;
  /// The model as it is defined, with its scales as literals.
  Graph folded_;
  ModelPlan plan_;
  Build build_;
  VerifyResult result_;
};

}  // namespace

VerifyResult verify_model(const ModelOptions& options, const VerifyOptions& request) {
  const Target target = target_to_run(options.target, options.threads);
  const std::vector<fs::path> data_sets = data_sets_for(options, request);
  return naming_model(options, [&] {
    Verifier verifier(options, target, request.tolerance);
    for (const fs::path& folder : data_sets) verifier.check_data_set(folder);
    if (data_sets.empty()) verifier.check(request.inputs, {});
    return std::move(verifier).finish();
  });
}

}  // namespace tilewright
