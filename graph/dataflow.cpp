#include "graph/dataflow.h"

namespace tilewright {

Dataflow::Dataflow(const Program& program)
    : readers(program.readers()), is_output(program.stages.size()) {
  for (size_t i = 0; i < program.stages.size(); ++i) positions.emplace(program.stages[i].tensor, i);
  for (const Buffer& output : program.outputs) is_output[positions.at(output)] = true;
  for (size_t i = 0; i < program.stages.size(); ++i) {
    if (program.stages[i].decides) is_output[i] = true;
  }
}

}  // namespace tilewright
