// A pipeline that is compiled and loaded into this process.
#pragma once

#include <memory>
#include <vector>

#include "api/view.h"
#include "driver/compile/build_summary.h"

namespace tilewright {

struct Build;

/// Symbolic sizes take their values from the inputs of each call. An argument that does not fit is
/// a UserError that names it, and leaves the executable usable. Copies share their code and their
/// workspace, so calls from several threads take turns.
class Executable {
 public:
  /// `threads` is as for a library's context.
  Executable(const Build& build, int threads);

  /// Returns the outputs as new arrays.
  [[nodiscard]] std::vector<Array> run(const std::vector<InputView>& inputs) const;
  /// Writes the outputs in place. They must not overlap the inputs or each other.
  void run(const std::vector<InputView>& inputs, const std::vector<OutputView>& outputs) const;

  /// NAME_reset and NAME_seed. They do nothing to a model without state, or without random numbers.
  void reset() const;
  void seed(uint64_t seed) const;

  [[nodiscard]] const BuildSummary& summary() const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace tilewright
