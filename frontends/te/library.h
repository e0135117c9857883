// The operator library as kernel files see it: ONNX's operators, in their newest form, under
// snake_case names. The converters of the ONNX importer do the work, so the two cannot drift apart.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/model_builder.h"
#include "frontends/onnx/model_file.h"
#include "frontends/signatures.h"
#include "frontends/te/syntax.h"

namespace tilewright::te {

struct Operator {
  /// ONNX's name.
  std::string type;
  /// The rank that the first operand must have, if the name promises one.
  std::optional<int> rank = {};
  bool is_elementwise = false;

  [[nodiscard]] const Signature& signature() const { return signature_of(type); }
};

const std::map<std::string, Operator>& all_operators();

/// The operator that `call` names. An unknown name is refused with the nearest function or
/// operator.
const Operator& find_operator(const syntax::Call& call);

/// The position of the input that `label` names, or nothing if it names an attribute. `given` says
/// which operands the call has already; none may be given twice.
std::optional<size_t> place_by_name(const Operator& op, const std::string& label,
                                    std::vector<bool>& given);

/// The parts of a call, with the inputs that were given by name in their positions.
struct Arrangement {
  /// An input that is left out is null.
  std::vector<const syntax::Expression*> operands;
  std::vector<const syntax::Labelled*> attributes;
};
Arrangement arrange(const Source& source, const Operator& op, const syntax::Call& call);

/// Attributes as ONNX has them. A type becomes its number.
onnx::Attribute attribute_of(const Scalar& number);
onnx::Attribute attribute_of(const std::vector<Scalar>& numbers);
onnx::Attribute attribute_of(DType type);

/// One call, with everything evaluated.
struct Arguments {
  struct Operand {
    Tensor tensor;
    Offset at = 0;
  };
  struct Attribute {
    syntax::Name name;
    onnx::Attribute value;
  };

  std::vector<std::optional<Operand>> operands;
  std::vector<Attribute> attributes;
  size_t result_count = 1;
};

/// The first `result_count` results of the operator called `name`.
std::vector<Tensor> call_operator(const Source& source, const std::string& name,
                                  const Arguments& arguments, ModelBuilder& builder);

}  // namespace tilewright::te
