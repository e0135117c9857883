#include "ir/formula_size.h"

#include <vector>

#include "ir/support.h"

namespace tilewright {

int64_t formula_size(const Index& index, int64_t limit) {
  std::vector<const AtomNode*> parts;
  const auto add_terms = [&](const Index& sum) {
    for (const Term& term : sum.terms()) parts.push_back(term.atom.get());
  };
  add_terms(index);
  for (size_t next = 0; next < parts.size() && std::ssize(parts) <= limit; ++next) {
    match(
        parts[next]->kind, [](const atoms::Variable&) {}, [](const atoms::Loaded&) {},
        [&](const atoms::Product& product) {
          for (const Atom& factor : product.factors) parts.push_back(factor.get());
        },
        [&](const atoms::Binary& binary) {
          add_terms(binary.a);
          add_terms(binary.b);
        });
  }
  return std::ssize(parts);
}

}  // namespace tilewright
