#include "codegen/library/tables.h"

#include <algorithm>
#include <unordered_map>

#include "codegen/library/workspace.h"
#include "codegen/llvm/targets.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "runtime/library.h"

namespace tilewright {
namespace {

using Value = Formulas::Value;

class TableWriter {
 public:
  explicit TableWriter(const CompiledModel& model)
      : model_(model),
        phases_(model),
        variables_(model.control.variables()),
        formulas_(model.symbols()),
        workspace_(model, phases_, formulas_,
                   [this](const Index& size) { return formulas_.of(size); }),
        extents_(phases_.all().size()),
        checks_(extents_.size()) {}

  ModelTables write() && {
    add_symbols();
    place_checks();
    tables_.ports.resize(model_.inputs.size() + model_.outputs.size());
    for (const Phase& phase : phases_.all()) add_phase(phase);
    add_variables();
    add_lasting_sizes();

    tw_totals& totals = tables_.totals;
    const bool uses_tiles = std::ranges::any_of(model_.kernels, &KernelObject::uses_tiles);
    totals.cpu_features = add_text(required_features(model_.target, uses_tiles));
    tables_.formulas = formulas_.rows();
    tables_.size_values.insert(formulas_.stored_sizes().begin(), formulas_.stored_sizes().end());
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
    totals.is_static = tables_.symbols.empty() && model_.control.lasting_sizes().empty() ? 1 : 0;
    return std::move(tables_);
  }

 private:
  /// A size of a tensor that could come out negative.
  struct Extent {
    Index size;
    std::string tensor;
  };

  /// Each check is made as early as its sizes and its region allow.
  void place_checks() {
    const size_t last = phases_.all().size() - 1;
    const auto add_extents = [&](const std::vector<Buffer>& tensors, size_t user) {
      for (const Buffer& tensor : tensors) {
        for (const Index& size : tensor.shape()) {
          if (size.bounds().low >= 0) continue;
          std::vector<Extent>& extents = extents_[phases_.earliest({size}, user)];
          if (std::ranges::count(extents, size, &Extent::size) == 0)
            extents.push_back({size, tensor.name()});
        }
      }
    };
    add_extents(model_.inputs, last);
    for (size_t i = 0; i < model_.calls.size(); ++i)
      add_extents(model_.calls[i].computed, phases_.of_call(i));
    const auto add_checks = [&](const std::vector<SizeCheck>& checks, size_t user) {
      for (const SizeCheck& check : checks)
        checks_[phases_.earliest(as_indices(vars_in(check.condition)), user)].push_back(check);
    };
    add_checks(model_.checks, last);
    for (size_t block = 0; block < phases_.blocks().size(); ++block)
      add_checks(phases_.blocks()[block].checks, phases_.last_of(block));
  }

  /// The formulas that it adds are those that the runtime evaluates when the phase starts.
  void add_phase(const Phase& phase) {
    const size_t position = tables_.phases.size();
    if (phase.dominator) formulas_.forget_from(tables_.phases[*phase.dominator].formula_end);
    for (const Var& size : phase.new_sizes) {
      formulas_.renew(size);
      if (position == 0 && model_.held_sizes.contains(size))
        formulas_.fix(size, model_.held_sizes.at(size));
    }
    // These come first, so that a size that is too small is not reported as something else.
    for (const auto& [size, tensor] : extents_[position]) {
      const std::string what =
          fmt::format("the size {} of tensor {}", to_string(size), quote(tensor));
      formulas_.require_non_negative(formulas_.of(size), add_text(what));
    }
    for (const auto& [condition, message] : checks_[position])
      formulas_.check(condition, add_text(message));

    tw_phase row = add_memory(position);
    for (size_t i = phase.begin; i < phase.end; ++i) add_step(model_.calls[i]);
    row.step_end = std::ssize(tables_.steps);
    add_ending(phase, row);
    row.formula_end = std::ssize(formulas_.rows());
    tables_.phases.push_back(row);
  }

  tw_phase add_memory(size_t phase) {
    const Workspace::Part part = workspace_.add_phase();
    tw_totals& totals = tables_.totals;
    if (part.end.is_constant && part.thread_bytes.is_constant) {
      totals.first_workspace_bytes = std::max(totals.first_workspace_bytes, part.end.number);
      totals.first_thread_scratch_bytes =
          std::max(totals.first_thread_scratch_bytes, part.thread_bytes.number);
    }
    const std::vector<size_t>& ports = workspace_.ports_of(phase);
    for (const size_t i : ports) {
      tables_.ports[i] =
          port(i < model_.inputs.size() ? "input" : "output", model_.port(i), workspace_.home(i));
    }
    std::vector<int64_t> reservations;
    for (const auto& [variable, when, bytes, kept_bytes, live_bytes] : model_.reservations) {
      if (when != phase) continue;
      append(reservations, std::array{static_cast<int64_t>(variable), add_value(bytes),
                                      add_value(kept_bytes), add_value(live_bytes)});
    }
    return {.floor_bytes = formulas_.position(part.floor),
            .scratch = formulas_.position(part.scratch),
            .workspace_bytes = formulas_.position(part.end),
            .thread_scratch_bytes = formulas_.position(part.thread_bytes),
            .port_count = std::ssize(ports),
            .ports = add_list({ports.begin(), ports.end()}),
            .reservation_count = std::ssize(reservations) / 4,
            .reservations = add_list(reservations)};
  }

  void add_ending(const Phase& phase, tw_phase& row) {
    const size_t position = tables_.phases.size();
    if (position < phases_.last_of(phase.block)) {
      row.decided = formulas_.storage_of(*model_.calls[phase.end - 1].defines_size);
      row.test = add_value(0);
      row.next = static_cast<int64_t>(position) + 1;
      return;
    }
    const BasicBlock& block = phases_.blocks()[phase.block];
    row.decided = -1;
    row.transfer_count = std::ssize(block.transfers);
    row.transfers = add_list(map_each(block.transfers, [&](const Transfer& transfer) -> int64_t {
      return std::ranges::find(variables_, transfer.variable) - variables_.begin();
    }));
    std::vector<int64_t> updates;
    for (const auto& [size, value] : block.updates)
      append(updates, std::array{formulas_.storage_of(size), add_value(value)});
    row.update_count = std::ssize(block.updates);
    row.updates = add_list(updates);
    row.test = formulas_.position(formulas_.margin_of(block.condition));
    row.next = static_cast<int64_t>(phases_.first_of(block.next));
    row.otherwise = static_cast<int64_t>(phases_.first_of(block.otherwise));
  }

  /// A context starts with the room that is sure to be needed, so that static calls allocate none.
  void add_variables() {
    const Substitution held(model_.held_sizes.begin(), model_.held_sizes.end());
    const auto least = [&](const Index& bytes) {
      const Index known = substitute(bytes, held);
      return known.is_constant() ? known.value() : 0;
    };
    std::vector<int64_t> bytes;
    for (const Buffer& variable : variables_)
      append(bytes, std::array{least(variable.bytes()), int64_t{0}});
    for (const Reservation& each : model_.reservations) {
      int64_t& room = bytes[(2 * each.variable) + (each.live_bytes == 0 ? 0 : 1)];
      if (each.bytes.is_constant()) room = std::max(room, each.bytes.value());
    }
    tables_.totals.variable_count = std::ssize(variables_);
    tables_.totals.variables = add_list(bytes);
  }

  void add_lasting_sizes() {
    const ControlFlow& control = model_.control;
    const int64_t first = add_list(map_each(
        control.lasting_sizes(), [&](const Var& size) { return formulas_.storage_of(size); }));
    tables_.totals.state_size_count = std::ssize(control.state_sizes);
    tables_.totals.state_sizes = first;
    tables_.totals.random = control.random ? first + std::ssize(control.state_sizes) : -1;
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
      tables_.size_values.emplace(symbol, tables_.symbols.size());
      tables_.symbols.push_back({.name = add_text(quote(symbol.name())),
                                 .input = input - model_.inputs.begin(),
                                 .axis = std::ranges::find(shape, Index(symbol)) - shape.begin()});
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
            .home = formulas_.position(home)};
  }

  std::array<int64_t, 2> base_and_offset(const Place& place) {
    switch (place.kind) {
      case Place::Kind::Port:
        return {static_cast<int64_t>(place.position), add_value(place.offset)};
      case Place::Kind::Variable:
        return {TW_VARIABLES - (2 * static_cast<int64_t>(place.position)), add_value(place.offset)};
      case Place::Kind::NewValue:
        return {TW_VARIABLES - (2 * static_cast<int64_t>(place.position)) - 1,
                add_value(place.offset)};
      case Place::Kind::Weights: return {TW_WEIGHTS, add_value(place.position)};
      case Place::Kind::Temporary:
        return {TW_WORKSPACE,
                formulas_.position(formulas_.combine(TW_ADD, workspace_.temporary(place.position),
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
  Phases phases_;
  std::vector<Buffer> variables_;
  Formulas formulas_;
  Workspace workspace_;
  /// By phase.
  std::vector<std::vector<Extent>> extents_;
  std::vector<std::vector<SizeCheck>> checks_;
  ModelTables tables_;
  std::unordered_map<std::string, int64_t> texts_;
};

}  // namespace

ModelTables make_tables(const CompiledModel& model) { return TableWriter(model).write(); }

uint8_t dlpack_code(DType type) {
  if (type == DType::Bool) return TW_BOOL;
  if (type == DType::BF16) return TW_BFLOAT;
  if (is_float(type)) return TW_FLOAT;
  return is_signed(type) ? TW_INT : TW_UINT;
}

}  // namespace tilewright
