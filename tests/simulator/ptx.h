// The syntax of PTX, as far as kernels without calls need it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace simulator {

/// A register, a number or a symbol; or several in braces, or with `|` between them.
struct Operand {
  std::vector<std::string> words;
  /// For [word + offset].
  bool is_address = false;
  int64_t offset = 0;
  bool is_negated = false;
};

struct Statement {
  /// Its words are empty if the statement always runs.
  Operand guard;
  /// "ld", then "global", "v4" and "f32".
  std::string opcode;
  std::vector<std::string> modifiers;
  std::vector<Operand> operands;
  std::string text;
};

struct Variable {
  std::string space;
  std::string name;
  /// 0 for dynamic shared memory.
  size_t bytes = 0;
  size_t alignment = 1;
};

struct Entry {
  std::string name;
  /// The parameters, in order, and the shared and local memory, that of the module included.
  std::vector<Variable> variables;
  /// With how many numbered ones each name stands for; 0 for just itself.
  std::map<std::string, int> registers;
  /// What `.reqntid` and `.maxntid` say, or 0.
  unsigned required_threads = 0;
  unsigned most_threads = 0;
  std::vector<Statement> statements;
  std::map<std::string, size_t> labels;
};

struct ModuleText {
  int target = 0;
  std::vector<Entry> entries;
};

/// Throws Fault.
ModuleText parse_ptx(std::string_view text);

}  // namespace simulator
