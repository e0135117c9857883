#include "frontends/te/strided_slice.h"

#include "ir/error.h"
#include "te/ops/dynamic_slice.h"

namespace tilewright::te {
namespace {

std::vector<Expr> read_list(const Tensor& list, std::string_view role, const Tensor& x,
                            ModelBuilder& builder) {
  if (!is_integer(list.type())) {
    refuse("'{}' must hold integers, but {} is {}; convert it with i64(...)", role,
           quote(list.name()), ops::type_of(list));
  }
  if (list.rank() != 1 || !is_static(list.shape()) || list.shape()[0].value() > x.rank()) {
    refuse("'{}' must list at most one number per axis of {}, but {} is {}; write it as [a, b]",
           role, ops::type_of(x), quote(list.name()), ops::type_of(list));
  }
  return builder.values_of(list).value();
}

}  // namespace

Tensor strided_slice(onnx::Call& call, ModelBuilder& builder) {
  const Tensor x = call.input(0);
  if (!call.has_input(1) || !call.has_input(2)) {
    refuse("an operand is missing; write strided_slice(x, begin, end, strides)");
  }
  const std::vector<Expr> begin = read_list(call.input(1), "begin", x, builder);
  const std::vector<Expr> end = read_list(call.input(2), "end", x, builder);
  const std::vector<Expr> strides = call.has_input(3)
                                        ? read_list(call.input(3), "strides", x, builder)
                                        : std::vector<Expr>(begin.size(), 1);
  if (end.size() != begin.size() || strides.size() != begin.size()) {
    refuse("begin, end and strides have {}, {} and {} numbers; give as many of each", begin.size(),
           end.size(), strides.size());
  }
  std::vector<ops::DynamicRange> ranges;
  ranges.reserve(begin.size());
  for (int64_t i = 0; i < std::ssize(begin); ++i)
    ranges.push_back({i, begin[i], end[i], strides[i]});
  return ops::dynamic_slice(x, ranges, ops::EarlyStart::GivesNothing);
}

}  // namespace tilewright::te
