#include "te/inferred_extents.h"

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/operands.h"

namespace tilewright {

Index inferred() {
  static const Var marker = Var::size("inferred");
  return marker;
}

void ExtentFinder::note(const std::string& tensor, const Index& size) {
  if (!extent_) std::tie(extent_, source_) = std::tuple(size, tensor);
  if (size == *extent_) return;
  const std::string problem =
      fmt::format("{} runs over {} elements of {}, but over {} of {}", quote(axis_),
                  to_string(*extent_), quote(source_), to_string(size), quote(tensor));
  if (ops::certainly_differ(size, *extent_))
    refuse("{}; give it an extent, such as {}", problem, to_string(min(size, *extent_)));
  checks_.push_back({equal(size, *extent_), problem + "; they must be equal"});
}

Index ExtentFinder::extent() const {
  if (!extent_)
    refuse("no tensor is read with {} alone as an index, so its extent is unknown; give it one",
           quote(axis_));
  return *extent_;
}

}  // namespace tilewright
