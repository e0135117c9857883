// What a compiled library tells its users: the C header and the signature.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codegen/library/compiled_model.h"

namespace tilewright {

/// NAME.h. `name` is a C identifier; the model's own names may be anything.
std::string header_text(const std::string& name, const CompiledModel& model);

/// NAME_run, for a model that has it.
struct TypedEntry {
  std::string declaration;
  /// The names of the parameters that follow `context`.
  std::vector<std::string> tensors;
  std::vector<std::string> sizes;
};

TypedEntry typed_entry(const std::string& name, const CompiledModel& model);

/// Printable ASCII that cannot open or close a comment, or form a trigraph or a line splice.
std::string comment_text(std::string_view text);

/// The JSON that NAME_signature returns.
std::string signature_text(const CompiledModel& model);

}  // namespace tilewright
