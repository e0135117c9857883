// A model's tables, texts and weights as C definitions.
#pragma once

#include <ostream>

#include "codegen/library/compiled_model.h"

namespace tilewright::c {

/// Defines `tw_this_model` and `tw_signature_bytes`. It follows the kernels, and `write_weights`
/// follows it.
void write_tables(std::ostream& out, const CompiledModel& model);

void write_weights(std::ostream& out, const CompiledModel& model);

}  // namespace tilewright::c
