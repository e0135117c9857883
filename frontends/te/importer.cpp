#include "frontends/te/importer.h"

#include <algorithm>
#include <set>

#include "frontends/input_file.h"
#include "frontends/input_shapes.h"
#include "frontends/npy.h"
#include "frontends/output_request.h"
#include "frontends/te/definitions.h"
#include "frontends/te/inference.h"
#include "frontends/te/parser.h"
#include "frontends/te/tensor_evaluator.h"
#include "ir/printer.h"

namespace tilewright::te {
namespace {

/// The symbolic size that an entry of an input's shape brings in, if it does.
const syntax::Name* new_size(const syntax::Expression& size, const Scope& scope) {
  const auto* name = size.as<syntax::Name>();
  return name != nullptr && !scope.has(name->text) ? name : nullptr;
}

const syntax::Call* as_load(const syntax::Expression& value) {
  const auto* call = value.as<syntax::Call>();
  return call != nullptr && call->function == "load" ? call : nullptr;
}

bool is_tensor(const syntax::Const& constant) {
  const syntax::Expression* value = &constant.value;
  const auto* call = value->as<syntax::Call>();
  if (call != nullptr && parse_dtype(call->function) && call->operands.size() == 1) {
    value = &call->operands.front();
  }
  return as_load(constant.value) != nullptr || value->as<syntax::List>() != nullptr;
}

void define_number(const syntax::Const& constant, Scope& scope) {
  const Expr value = ScalarEvaluator(scope).evaluate(constant.value);
  if (value.as<Literal>() == nullptr && value.as<IndexValue>() == nullptr) {
    scope.source().refuse_at(constant.value.at,
                             "a const is a number, a size, a list or load(\"file.npy\"); write "
                             "'let' for anything that is computed");
  }
  scope.define(constant.name, "a constant", value);
}

DeclaredSize declare_size(const syntax::Expression& written, Scope& scope) {
  if (const syntax::Name* name = new_size(written, scope)) {
    scope.define(*name, "a size", Expr(Index(Var::size(name->text))));
  }
  const Index size = ScalarEvaluator(scope).size(written);
  if (size.is_constant()) return size.value();
  if (const std::optional<Var> symbol = size.as_var()) return symbol->name();
  scope.source().refuse_at(written.at,
                           "the size of an input is a number or one name, not {}; give this size "
                           "a name, and compute the others from it",
                           to_string(size));
}

/// The flags that fix sizes speak of all inputs at once, so those are read ahead, along with the
/// numbers that their shapes may use.
std::vector<DeclaredInput> declare_inputs(const Source& source, const syntax::File& file) {
  Scope scope(source, file);
  std::vector<DeclaredInput> inputs;
  for (const syntax::Statement& statement : file.statements) {
    const auto* constant = std::get_if<syntax::Const>(&statement);
    if (const auto* input = std::get_if<syntax::Input>(&statement)) {
      inputs.push_back({input->name.text, map_each(input->shape, [&](const auto& size) {
                          return declare_size(size, scope);
                        })});
    }
    if (const auto* function = std::get_if<syntax::Function>(&statement))
      scope.define_function(*function);
    scope.end_statement();
    if (constant != nullptr && !is_tensor(*constant)) {
      define_number(*constant, scope);
    } else {
      for (const syntax::Name& name : names_of(statement)) scope.define_unknown_tensor(name);
    }
  }
  return inputs;
}

class Importer {
 public:
  Importer(const Source& source, const syntax::File& file, const ImportOptions& options,
           std::vector<Shape> input_shapes)
      : source_(source),
        options_(options),
        scope_(source, file),
        assembler_(source, file),
        input_shapes_(std::move(input_shapes)) {}

  void add(const syntax::Statement& statement) {
    const auto* function = std::get_if<syntax::Function>(&statement);
    const syntax::Name name = function != nullptr ? function->name : names_of(statement).front();
    assembler_.begin(name);
    source_.blaming(name.at, [&] {
      match(statement, [&](const auto& kind) { define(kind); });
      assembler_.require(scope_.end_statement());
    });
  }

  /// Call it once, after the last statement.
  Graph take_graph() {
    const std::map<std::string, Tensor> tensors = scope_.tensors();
    const auto known = map_each(tensors, [](const auto& entry) { return entry.first; });
    const OutputRequest request(options_, outputs_, known);
    const std::vector<std::string> names = request.imported();
    if (names.empty()) refuse("the file has no output; write 'output' in place of a 'let'");
    for (const std::string& name : names) {
      if (!tensors.contains(name)) {
        refuse("--output names {}, but the file has no such tensor{}", quote(name),
               suggest(name, known));
      }
      assembler_.builder().add_output(name, tensors.at(name));
    }
    return request.fulfil(std::move(assembler_.builder()).finish());
  }

  /// A schedule is dropped with its kernel if no output needs that.
  [[nodiscard]] Model with_schedules(Graph graph,
                                     const std::vector<syntax::Schedule>& schedules) const {
    Model model{std::move(graph), {}, {}, data_files_};
    std::map<std::string, Offset> scheduled;
    for (const auto& [result, written] : schedules) {
      if (const auto [first, is_new] = scheduled.emplace(result.text, result.at); !is_new) {
        source_.refuse_at(result.at, "{} has a schedule on line {} already; join the two",
                          quote(result.text), source_.line(first->second));
      }
      if (is_of_gradient(result.text)) {
        if (!options_.gradients.empty()) model.schedules.push_back(written);
        continue;
      }
      const Buffer tensor = statement_of(result).buffer();
      const auto stage = std::ranges::find(model.program.stages, tensor, &Stage::tensor);
      if (stage == model.program.stages.end()) continue;
      if (!stage->is_computed()) {
        source_.refuse_at(result.at, "{} is given, not computed; schedule a tensor that reads it",
                          quote(result.text));
      }
      model.schedules.push_back(written);
    }
    return model;
  }

 private:
  /// A kernel may end in any stage of a statement, such as `y_sum`. The driver checks those names,
  /// as the graph passes add some.
  [[nodiscard]] Tensor statement_of(const syntax::Name& stage) const {
    return scope_.tensor({owner_of(stage.text).value_or(stage.text), stage.at});
  }

  [[nodiscard]] std::optional<std::string> owner_of(std::string stage) const {
    while (!stage.empty() && !scope_.has(stage)) {
      const size_t mark = stage.rfind('_');
      stage.resize(mark == std::string::npos ? 0 : mark);
    }
    return stage.empty() ? std::nullopt : std::optional(stage);
  }

  /// Whether `stage` is named for the gradient of a tensor, as `d_x` and `d_x_sum` are.
  [[nodiscard]] bool is_of_gradient(const std::string& stage) const {
    return stage.starts_with("d_") && owner_of(stage.substr(2)) &&
           owner_of(stage).value_or("d") == "d";
  }

  void define_tensor(const syntax::Name& name, const Tensor& tensor) {
    if (contains(options_.gradients, name.text)) assembler_.builder().hide_value(tensor);
    scope_.define(name, "a tensor", tensor);
  }

  void define(const syntax::Input& input) {
    const Shape& shape = input_shapes_[input_count_++];
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const syntax::Name* name = new_size(input.shape[axis], scope_);
      if (name != nullptr) scope_.define(*name, "a size", Expr(shape[axis]));
    }
    scope_.define(
        input.name, "a tensor",
        assembler_.builder().add_input(input.name.text, input.type, shape, options_.constants));
  }

  void define(const syntax::Const& constant) {
    const auto& [name, value] = constant;
    if (!is_tensor(constant)) {
      define_number(constant, scope_);
    } else if (const syntax::Call* call = as_load(value)) {
      const Array data = source_.blaming(value.at, [&] { return load_array(*call); });
      define_tensor(name, assembler_.builder().add_constant(name.text, data));
    } else {
      define(syntax::Let{{name}, std::nullopt, value});
    }
  }

  void define(const syntax::Function& function) { scope_.define_function(function); }

  void define(const syntax::Recurrence& block) {
    const std::vector<Tensor> tensors = assembler_.add(
        "recurrence", define_recurrence(scope_, block),
        map_each(block.lets, [](const syntax::Let& let) { return let.names.front(); }));
    for (size_t i = 0; i < tensors.size(); ++i) settle(block.lets[i], tensors[i]);
  }

  void define_with_updates(const syntax::Let& let) {
    const syntax::Name& name = let.names.front();
    // A literal takes the type of the updates.
    const Tensor initial =
        let.axes ? ScalarEvaluator(scope_).define("initial", *let.axes, let.value,
                                                  infer_type(scope_, let.updates.front().value))
                 : TensorEvaluator(scope_, assembler_).tensor(let.value);
    scope_.define(name, "a tensor", initial);
    settle(let,
           assembler_
               .add("update", {apply_updates(scope_, name.text, initial, let.updates)}, let.names)
               .front());
  }

  /// Gives a name that is in scope already its final tensor.
  void settle(const syntax::Let& let, const Tensor& tensor) {
    const std::string& name = let.names.front().text;
    if (contains(options_.gradients, name)) assembler_.builder().hide_value(tensor);
    scope_.redefine(name, tensor);
    if (let.is_output) outputs_.push_back(name);
  }

  void define(const syntax::Let& let) {
    if (!let.updates.empty()) {
      define_with_updates(let);
      return;
    }
    const std::vector<Tensor> tensors =
        let.axes ? assembler_.add(
                       "expression",
                       {ScalarEvaluator(scope_).define(let.names[0].text, *let.axes, let.value)},
                       let.names)
                 : TensorEvaluator(scope_, assembler_).define(let.names, let.value);
    for (size_t i = 0; i < tensors.size(); ++i) {
      define_tensor(let.names[i], tensors[i]);
      if (let.is_output) outputs_.push_back(let.names[i].text);
    }
  }

  [[nodiscard]] Array load_array(const syntax::Call& call) {
    const bool has_one_operand = call.operands.size() == 1 && call.attributes.empty();
    const auto* file = has_one_operand ? call.operands[0].as<syntax::String>() : nullptr;
    if (file == nullptr) refuse("'load' takes the name of a file, as in load(\"w.npy\")");
    const std::filesystem::path path = source_.path().parent_path() / file->text;
    add_once(data_files_, path);
    return read_npy(path);
  }

  const Source& source_;
  const ImportOptions& options_;
  Scope scope_;
  Assembler assembler_;
  std::vector<Shape> input_shapes_;
  size_t input_count_ = 0;
  std::vector<std::string> outputs_;
  std::vector<std::filesystem::path> data_files_;
};

}  // namespace

Model import_model(const Source& source, const ImportOptions& options) {
  const std::string path = source.path().string();
  const syntax::File file = parse(source);
  const std::vector<DeclaredInput> inputs = declare_inputs(source, file);
  Importer importer(source, file, options,
                    in_context(path, [&] { return resolve_input_shapes(inputs, options); }));
  for (const syntax::Statement& statement : file.statements) importer.add(statement);
  return importer.with_schedules(in_context(path, [&] { return importer.take_graph(); }),
                                 file.schedules);
}

ModelSummary summarize(const Source& source, const ImportOptions& options) {
  const Model model = import_model(source, options);
  const auto describe = [](const Port& port) {
    return DeclaredPort{port.name, describe_type(port.tensor.type(), port.tensor.shape())};
  };
  ModelSummary summary{"Tilewright kernel file", map_each(model.inputs, describe),
                       map_each(model.outputs, describe)};
  std::set<size_t> needed;
  for (const Stage& stage : model.program.stages) {
    if (stage.is_computed()) needed.insert(model.origins.at(stage.tensor).front());
    if (const auto* weights = stage.as<Constant>()) {
      summary.weight_bytes += static_cast<int64_t>(weights->data.bytes());
    }
  }
  for (const size_t node : needed) ++summary.operator_counts[model.nodes[node].op];
  return summary;
}

}  // namespace tilewright::te
