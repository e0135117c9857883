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

struct Workspace {
  // Offsets.
  std::vector<Value> temporaries;
  Value scratch;
  std::vector<Value> homes;

  Value bytes;
  Value thread_bytes;
};

/// `measure` gives the value of a size.
Workspace lay_out_workspace(const CompiledModel& model, Formulas& formulas,
                            const std::function<Value(const Index&)>& measure) {
  const auto raise = [&](Value& level, Value to) { level = formulas.combine(TW_MAX, level, to); };
  const auto aligned = [&](const Index& bytes) {
    return measure(ceil_div(bytes, int{TW_ALIGNMENT}) * int{TW_ALIGNMENT});
  };
  Workspace workspace;
  std::vector<Value> ends;
  for (const Temporary& temporary : model.temporaries) {
    Value& offset = workspace.temporaries.emplace_back();
    for (const size_t lower : temporary.beneath) raise(offset, ends.at(lower));
    ends.push_back(formulas.combine(TW_ADD, offset, aligned(temporary.bytes)));
    raise(workspace.scratch, ends.back());
  }
  Value scratch_bytes;
  for (const KernelCall& call : model.calls) {
    raise(scratch_bytes, aligned(call.shared_scratch_bytes));
    raise(workspace.thread_bytes, aligned(call.thread_scratch_bytes));
  }
  workspace.bytes = formulas.combine(TW_ADD, workspace.scratch, scratch_bytes);
  for (const Buffer& output : model.outputs) {
    workspace.homes.push_back(workspace.bytes);
    workspace.bytes = formulas.combine(TW_ADD, workspace.bytes, aligned(output.bytes()));
  }
  return workspace;
}

class TableWriter {
 public:
  explicit TableWriter(const CompiledModel& model) : model_(model), formulas_(model.symbols()) {}

  ModelTables write() && {
    add_symbols();
    add_extent_checks();
    const Workspace workspace =
        lay_out_workspace(model_, formulas_, [&](const Index& size) { return formulas_.of(size); });
    for (const Buffer& input : model_.inputs) add_port("input", input, {});
    for (size_t i = 0; i < model_.outputs.size(); ++i) {
      add_port("output", model_.outputs[i], workspace.homes[i]);
    }
    for (const KernelCall& call : model_.calls) add_step(call, workspace);

    tw_totals& totals = tables_.totals;
    totals.cpu_features = add_text(required_features(model_.target));
    totals.scratch = formulas_.position(workspace.scratch);
    totals.workspace_bytes = formulas_.position(workspace.bytes);
    totals.thread_scratch_bytes = formulas_.position(workspace.thread_bytes);
    tables_.formulas = formulas_.rows();
    totals.input_count = std::ssize(model_.inputs);
    totals.output_count = std::ssize(model_.outputs);
    totals.symbol_count = std::ssize(tables_.symbols);
    totals.formula_count = std::ssize(tables_.formulas);
    totals.step_count = std::ssize(tables_.steps);
    totals.list_length = std::ssize(tables_.lists);
    return std::move(tables_);
  }

 private:
  int64_t add_text(const std::string& text) {
    const auto [entry, is_new] = texts_.try_emplace(text, tables_.text.size());
    if (is_new) tables_.text += text + '\0';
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
          if (extent.bounds().low >= 0 || !checked.insert(extent).second) continue;
          const std::string what =
              fmt::format("the size {} of tensor {}", to_string(extent), quote(tensor.name()));
          formulas_.require_non_negative(formulas_.of(extent), add_text(what));
        }
      }
    }
  }

  void add_port(std::string_view role, const Buffer& tensor, Value home) {
    tables_.ports.push_back({.label = add_text(fmt::format("{} {}", role, quote(tensor.name()))),
                             .type_code = dlpack_code(tensor.type()),
                             .type_bits = byte_size(tensor.type()) * 8,
                             .rank = tensor.rank(),
                             .shape = add_values(tensor.shape()),
                             .shape_text = add_text(to_string(tensor.shape())),
                             .bytes = add_value(tensor.bytes()),
                             .home = formulas_.position(home)});
  }

  std::array<int64_t, 2> base_and_offset(const Place& place, const Workspace& workspace) {
    switch (place.kind) {
      case Place::Kind::Port: return {static_cast<int64_t>(place.position), add_value(0)};
      case Place::Kind::Weights: return {TW_WEIGHTS, add_value(place.position)};
      case Place::Kind::Temporary:
        return {TW_WORKSPACE, formulas_.position(workspace.temporaries.at(place.position))};
    }
    internal_error("an unknown kind of place");
  }

  void add_step(const KernelCall& call, const Workspace& workspace) {
    std::vector<int64_t> places;
    for (const Place& place : call.buffers) append(places, base_and_offset(place, workspace));
    const auto messages =
        map_each(call.check_messages, [&](const std::string& text) { return add_text(text); });
    tables_.steps.push_back({.kernel = static_cast<int64_t>(call.kernel),
                             .buffer_count = std::ssize(call.buffers),
                             .buffers = add_list(places),
                             .size_count = std::ssize(call.sizes),
                             .sizes = add_values(call.sizes),
                             .messages = add_list(messages)});
    tables_.totals.most_buffers =
        std::max(tables_.totals.most_buffers, tables_.steps.back().buffer_count);
  }

  const CompiledModel& model_;
  Formulas formulas_;
  ModelTables tables_;
  std::unordered_map<std::string, int64_t> texts_;
};

}  // namespace

ModelTables make_tables(const CompiledModel& model) { return TableWriter(model).write(); }

int64_t workspace_bytes(const CompiledModel& model) {
  Formulas constants({});
  const Workspace workspace = lay_out_workspace(
      model, constants, [&](const Index& size) { return constants.of(estimate(size)); });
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
