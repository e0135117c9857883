// Times kernels where they will run: inside the whole model.
//
// A kernel timed alone finds its weights in the cache and its input in the wrong core, and the
// schedule that wins there is often not the one that wins in the model. Here the kernels run in
// order on shared tensors, each timed as it goes by. That is also cheap, as one pass tries a new
// schedule for every kernel at once.
#pragma once

#include <unordered_map>
#include <vector>

#include "autotune/candidate.h"
#include "codegen/team.h"

namespace tilewright {

class Testbed {
 public:
  /// `kernels`, in running order, must outlive it. Symbolic sizes take their typical values.
  Testbed(const std::vector<Program>& kernels, int threads);

  /// Runs the model once with these candidates, one for each kernel. Returns the seconds of each.
  std::vector<double> run(const std::vector<const Candidate*>& lineup);

 private:
  void place_tensors();
  /// Weights are not packed again for each candidate: any order of them takes the same time.
  void* memory_for(const Stage& stage, const Layout& layout);

  const std::vector<Program>& kernels_;
  int threads_;
  std::unordered_map<Buffer, Array> memory_;
  Array scratch_{DType::U8, {0}};
  int64_t thread_scratch_bytes_ = 0;
  Team team_;
};

}  // namespace tilewright
