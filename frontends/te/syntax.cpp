#include "frontends/te/syntax.h"

#include "ir/support.h"

namespace tilewright::te::syntax {

void for_each_part(const Expression& expression,
                   const std::function<void(const Expression&)>& visit) {
  visit(expression);
  const auto enter = [&](const std::vector<Expression>& parts) {
    for (const Expression& part : parts) for_each_part(part, visit);
  };
  match(
      expression.kind, [&](const List& list) { enter(list.items); },
      [&](const Read& read) { enter(read.indices); },
      [&](const Call& call) { enter(call.operands); },
      [&](const Reduction& reduction) {
        for (const Axis& axis : reduction.axes) {
          if (axis.extent) for_each_part(*axis.extent, visit);
        }
        enter(reduction.body);
      },
      [](const auto&) {});
}

}  // namespace tilewright::te::syntax
