#include "codegen/library/tables.h"

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "codegen/library/formulas.h"
#include "codegen/llvm/targets.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "runtime/library.h"

namespace tilewright {
namespace {

using Value = Formulas::Value;

/// What becomes known in one phase, and what runs in it. Each member holds positions in the model.
struct Phase {
  std::vector<size_t> temporaries;
  /// The ports that need a home, as positions among the inputs followed by the outputs.
  std::vector<size_t> ports;
  std::vector<size_t> calls;
};

const Buffer& port_at(const CompiledModel& model, size_t position) {
  const size_t inputs = model.inputs.size();
  return position < inputs ? model.inputs[position] : model.outputs[position - inputs];
}

std::vector<Phase> phases_of(const CompiledModel& model) {
  std::vector<Phase> phases(1);
  for (size_t i = 0; i < model.calls.size(); ++i) {
    phases.back().calls.push_back(i);
    if (model.calls[i].defines_size) phases.emplace_back();
  }
  for (size_t i = 0; i < model.temporaries.size(); ++i) {
    phases[model.phase_of({model.temporaries[i].bytes})].temporaries.push_back(i);
  }
  // A GPU needs room for copies of the inputs too.
  const size_t first = model.target.is_gpu() ? 0 : model.inputs.size();
  for (size_t i = first; i < model.inputs.size() + model.outputs.size(); ++i) {
    phases[model.phase_of(port_at(model, i).shape())].ports.push_back(i);
  }
  return phases;
}

/// The workspace, as far as its phases have been laid out.
class Workspace {
 public:
  using Measure = std::function<Value(const Index&)>;

  /// `measure` gives the value of a size.
  Workspace(const CompiledModel& model, Formulas& formulas, Measure measure)
      : temporaries(model.temporaries.size()),
        homes(model.inputs.size() + model.outputs.size()),
        model_(model),
        formulas_(formulas),
        measure_(std::move(measure)),
        ends_(temporaries.size()) {}

  void add(const Phase& phase) {
    scratch = bytes;
    for (const size_t i : phase.temporaries) {
      temporaries[i] = bytes;
      for (const size_t lower : model_.temporaries[i].beneath)
        raise(temporaries[i], ends_.at(lower));
      ends_[i] = formulas_.combine(TW_ADD, temporaries[i], aligned(model_.temporaries[i].bytes));
      raise(scratch, ends_[i]);
    }
    Value scratch_bytes;
    for (const size_t i : phase.calls) {
      raise(scratch_bytes, aligned(model_.calls[i].shared_scratch_bytes));
      raise(thread_bytes, aligned(model_.calls[i].thread_scratch_bytes));
    }
    bytes = formulas_.combine(TW_ADD, scratch, scratch_bytes);
    for (const size_t i : phase.ports) {
      homes[i] = bytes;
      bytes = formulas_.combine(TW_ADD, bytes, aligned(port_at(model_, i).bytes()));
    }
  }

  // Offsets.
  std::vector<Value> temporaries;
  std::vector<Value> homes;
  Value scratch;  // Of the latest phase.

  Value bytes;
  Value thread_bytes;

 private:
  void raise(Value& level, Value to) { level = formulas_.combine(TW_MAX, level, to); }
  Value aligned(const Index& size) {
    return measure_(ceil_div(size, int{TW_ALIGNMENT}) * int{TW_ALIGNMENT});
  }

  const CompiledModel& model_;
  Formulas& formulas_;
  Measure measure_;
  std::vector<Value> ends_;
};

class TableWriter {
 public:
  explicit TableWriter(const CompiledModel& model)
      : model_(model),
        formulas_(model.symbols()),
        workspace_(model, formulas_, [this](const Index& size) { return formulas_.of(size); }) {}

  ModelTables write() && {
    add_symbols();
    tables_.ports.resize(model_.inputs.size() + model_.outputs.size());
    for (const Phase& phase : phases_of(model_)) add_phase(phase);

    tw_totals& totals = tables_.totals;
    const bool uses_tiles = std::ranges::any_of(model_.kernels, &KernelObject::uses_tiles);
    totals.cpu_features = add_text(required_features(model_.target, uses_tiles));
    tables_.formulas = formulas_.rows();
    totals.input_count = std::ssize(model_.inputs);
    totals.output_count = std::ssize(model_.outputs);
    totals.symbol_count = std::ssize(tables_.symbols);
    totals.formula_count = std::ssize(tables_.formulas);
    totals.step_count = std::ssize(tables_.steps);
    totals.phase_count = std::ssize(tables_.phases);
    totals.list_length = std::ssize(tables_.lists);
    totals.kernel_count = std::ssize(model_.kernels);
    totals.weight_bytes = model_.weights.bytes();
    totals.compute_capability = model_.target.sm;
    return std::move(tables_);
  }

 private:
  /// The formulas that it adds are those that the runtime evaluates when the phase starts.
  void add_phase(const Phase& phase) {
    if (!tables_.phases.empty())
      formulas_.add_data_dependent(*model_.calls[tables_.steps.size() - 1].defines_size);
    add_extent_checks();
    for (const auto& [condition, message] : model_.checks) {
      if (is_new(as_indices(vars_in(condition)))) formulas_.check(condition, add_text(message));
    }
    workspace_.add(phase);
    for (size_t i = 0; i < tables_.ports.size(); ++i) {
      const Buffer& tensor = port_at(model_, i);
      if (!is_new(tensor.shape())) continue;
      tables_.ports[i] =
          port(i < model_.inputs.size() ? "input" : "output", tensor, workspace_.homes[i]);
    }
    for (const size_t i : phase.calls) add_step(model_.calls[i]);
    tw_phase row = {.step_end = std::ssize(tables_.steps),
                    .scratch = formulas_.position(workspace_.scratch),
                    .workspace_bytes = formulas_.position(workspace_.bytes),
                    .thread_scratch_bytes = formulas_.position(workspace_.thread_bytes)};
    row.formula_end = std::ssize(formulas_.rows());
    tables_.phases.push_back(row);
  }

  /// Whether `sizes` become known in the phase that is being added.
  [[nodiscard]] bool is_new(const std::vector<Index>& sizes) const {
    return model_.phase_of(sizes) == tables_.phases.size();
  }

  int64_t add_text(const std::string& text) {
    const auto [entry, is_first] = texts_.try_emplace(text, tables_.text.size());
    if (is_first) tables_.text += text + '\0';
    return entry->second;
  }

  int64_t add_list(const std::vector<int64_t>& entries) {
    const int64_t first = std::ssize(tables_.lists);
    append(tables_.lists, entries);
    return first;
  }

  int64_t add_value(const Index& size) { return formulas_.position(formulas_.of(size)); }

  int64_t add_values(const std::vector<Index>& sizes) {
    return add_list(map_each(sizes, [&](const Index& size) { return add_value(size); }));
  }

  void add_symbols() {
    for (const Var& symbol : model_.symbols()) {
      const auto input = std::ranges::find_if(
          model_.inputs, [&](const Buffer& port) { return contains(port.shape(), Index(symbol)); });
      const Shape& shape = input->shape();
      tables_.symbols.push_back({.name = add_text(quote(symbol.name())),
                                 .input = input - model_.inputs.begin(),
                                 .axis = std::ranges::find(shape, Index(symbol)) - shape.begin()});
    }
  }

  /// These come first, so that a size that is too small is not reported as something else.
  void add_extent_checks() {
    std::unordered_set<Index> checked;
    for (const std::vector<Buffer>* tensors : {&model_.inputs, &model_.computed}) {
      for (const Buffer& tensor : *tensors) {
        for (const Index& extent : tensor.shape()) {
          if (extent.bounds().low >= 0 || !checked.insert(extent).second || !is_new({extent}))
            continue;
          const std::string what =
              fmt::format("the size {} of tensor {}", to_string(extent), quote(tensor.name()));
          formulas_.require_non_negative(formulas_.of(extent), add_text(what));
        }
      }
    }
  }

  tw_port port(std::string_view role, const Buffer& tensor, Value home) {
    return {.label = add_text(fmt::format("{} {}", role, quote(tensor.name()))),
            .type_code = dlpack_code(tensor.type()),
            .type_bits = byte_size(tensor.type()) * 8,
            .rank = tensor.rank(),
            .shape = add_values(tensor.shape()),
            .shape_text = add_text(to_string(tensor.shape())),
            .bytes = add_value(tensor.bytes()),
            .home = formulas_.position(home),
            .phase = std::ssize(tables_.phases)};
  }

  std::array<int64_t, 2> base_and_offset(const Place& place) {
    switch (place.kind) {
      case Place::Kind::Port:
        return {static_cast<int64_t>(place.position), add_value(place.offset)};
      case Place::Kind::Weights: return {TW_WEIGHTS, add_value(place.position)};
      case Place::Kind::Temporary:
        return {TW_WORKSPACE, formulas_.position(formulas_.combine(
                                  TW_ADD, workspace_.temporaries.at(place.position),
                                  formulas_.of(place.offset)))};
    }
    internal_error("an unknown kind of place");
  }

  void add_step(const KernelCall& call) {
    std::vector<int64_t> places;
    for (const Place& place : call.buffers) append(places, base_and_offset(place));
    const auto messages =
        map_each(call.check_messages, [&](const std::string& text) { return add_text(text); });
    tables_.steps.push_back({.kernel = static_cast<int64_t>(call.kernel),
                             .buffer_count = std::ssize(call.buffers),
                             .buffers = add_list(places),
                             .size_count = std::ssize(call.sizes),
                             .sizes = add_values(call.sizes),
                             .messages = add_list(messages)});
    if (!messages.empty()) tables_.totals.has_checks = 1;
    tables_.totals.most_buffers =
        std::max(tables_.totals.most_buffers, tables_.steps.back().buffer_count);
  }

  const CompiledModel& model_;
  Formulas formulas_;
  Workspace workspace_;
  ModelTables tables_;
  std::unordered_map<std::string, int64_t> texts_;
};

}  // namespace

ModelTables make_tables(const CompiledModel& model) { return TableWriter(model).write(); }

int64_t workspace_bytes(const CompiledModel& model) {
  Formulas constants({});
  Workspace workspace(model, constants,
                      [&](const Index& size) { return constants.of(estimate(size)); });
  for (const Phase& phase : phases_of(model)) workspace.add(phase);
  return checked_add(workspace.bytes.number,
                     checked_mul(workspace.thread_bytes.number, model.target.threads));
}

uint8_t dlpack_code(DType type) {
  if (type == DType::Bool) return TW_BOOL;
  if (type == DType::BF16) return TW_BFLOAT;
  if (is_float(type)) return TW_FLOAT;
  return is_signed(type) ? TW_INT : TW_UINT;
}

}  // namespace tilewright
