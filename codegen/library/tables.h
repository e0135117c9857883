// A compiled model in the form that the runtime reads. runtime/model.h explains each table.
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
  /// Not for the runtime: the value that each size is.
  std::unordered_map<Var, int64_t> size_values;
};

ModelTables make_tables(const CompiledModel& model);

/// DLPack's code for the family of `type`.
uint8_t dlpack_code(DType type);

}  // namespace tilewright
