// Operators that draw random numbers.
#include <bit>

#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/generate.h"
#include "te/ops/random.h"

namespace tilewright::onnx {
namespace {

Tensor key_of(Call& call) {
  return call.builder().random_key(std::bit_cast<uint64_t>(call.real("seed", 0)));
}

DType type_of(Call& call, DType fallback) {
  return call.has_attribute("dtype") ? element_type(call.integer("dtype")) : fallback;
}

Shape shape_attribute(Call& call) {
  const std::vector<int64_t> dims = call.integers("shape");
  return {dims.begin(), dims.end()};
}

Tensor normal(Call& call, const Shape& shape, DType fallback) {
  return ops::random_normal(key_of(call), shape, type_of(call, fallback), call.real("mean", 0),
                            call.real("scale", 1));
}

Tensor uniform(Call& call, const Shape& shape, DType fallback) {
  return ops::random_uniform(key_of(call), shape, type_of(call, fallback), call.real("low", 0),
                             call.real("high", 1));
}

using Distribution = Tensor (*)(Call&, const Shape&, DType);

Converter shaped(Distribution draw) {
  return [draw](Call& call) { return draw(call, shape_attribute(call), DType::F32); };
}

Converter like_input(Distribution draw) {
  return [draw](Call& call) { return draw(call, call.input(0).shape(), call.input(0).type()); };
}

Tensor bernoulli(Call& call) {
  return ops::bernoulli(key_of(call), call.input(0), type_of(call, call.input(0).type()));
}

Tensor multinomial(Call& call) {
  return ops::multinomial(key_of(call), call.input(0), call.integer("sample_size", 1),
                          type_of(call, DType::I32));
}

Results dropout(Call& call) {
  call.ignore("ratio");  // Before opset 12 it never drops.
  const auto seed = static_cast<uint64_t>(call.integer("seed", 0));
  const Tensor x = call.input(0);
  const Expr ratio = call.scalar(1).value_or(constant(DType::F32, 0.5));
  const Expr is_training = call.scalar(2).value_or(false);
  if (is_training.is(0) || ratio.is(0)) {
    const Scalar kept = Scalar::from_integer(call.opset() < 10 ? x.type() : DType::Bool, 1);
    return std::vector{x, ops::full(x.shape(), kept)};
  }
  const Expr share = select(is_training, ratio, 0);
  const std::string rule = "the ratio must be 0 or more, and below 1";
  if (const Expr fits = share >= 0 && share < 1; fits.is(0)) throw UserError(rule);
  const auto [result, mask] = ops::dropout(call.builder().random_key(seed), x,
                                           require(share >= 0 && share < 1, share, rule));
  return std::vector{result, mask};
}

}  // namespace

Converters random_converters() {
  return {
      {"Bernoulli", bernoulli},
      {"Dropout", dropout},
      {"Multinomial", multinomial},
      {"RandomNormal", shaped(normal)},
      {"RandomNormalLike", like_input(normal)},
      {"RandomUniform", shaped(uniform)},
      {"RandomUniformLike", like_input(uniform)},
  };
}

}  // namespace tilewright::onnx
