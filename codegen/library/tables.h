// A compiled model in the form that the runtime reads. runtime/model.h explains each table.
//
// For each phase, the workspace holds the temporaries, the kernels' shared scratch memory and a
// home for each output, and on a GPU for each input. Last comes the threads' scratch memory.
#pragma once

#include <string>
#include <vector>

#include "codegen/library/compiled_model.h"
#include "runtime/model.h"

namespace tilewright {

struct ModelTables {
  tw_totals totals = {};
  std::vector<tw_port> ports;
  std::vector<tw_symbol> symbols;
  std::vector<tw_formula> formulas;
  std::vector<tw_step> steps;
  std::vector<tw_phase> phases;
  std::vector<int64_t> lists;
  std::string text;
};

ModelTables make_tables(const CompiledModel& model);

/// What a context allocates at the estimated sizes, with the target's thread count.
int64_t workspace_bytes(const CompiledModel& model);

/// DLPack's code for the family of `type`.
uint8_t dlpack_code(DType type);

}  // namespace tilewright
