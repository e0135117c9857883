// Operators that draw random numbers.
#include "frontends/tensorflow/converters.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/indices.h"
#include "te/ops/random.h"

namespace tilewright::tensorflow {
namespace {

Tensor key_of(const Call& call) {
  const auto seed = [&](const char* name) { return static_cast<uint64_t>(call.integer(name, 0)); };
  return call.builder().random_key(seed("seed") ^ (seed("seed2") << 32U));
}

Shape shape_of(Call& call) { return ops::sizes_from("size", call.values(0, "shape")); }

Tensor uniform(Call& call) {
  return ops::random_uniform(key_of(call), shape_of(call), call.type("dtype"));
}

Tensor normal(Call& call) {
  return ops::random_normal(key_of(call), shape_of(call), call.type("dtype"));
}

Tensor truncated_normal(Call& call) {
  return ops::truncated_normal(key_of(call), shape_of(call), call.type("dtype"));
}

Tensor integers(Call& call) {
  const DType type = call.input(1).type();
  ops::expect_indices(call.input(1));
  return ops::random_integers(key_of(call), shape_of(call), call.scalar(1, "minval", type),
                              call.scalar(2, "maxval", type));
}

Tensor multinomial(Call& call) {
  const Index count = ops::sizes_from("samples", {call.value(1, "num_samples")}, 1).front();
  return ops::multinomial(key_of(call), call.input(0), count,
                          call.type("output_dtype", DType::I64));
}

}  // namespace

Converters random_converters() {
  return {
      {"Multinomial", multinomial},
      {"RandomStandardNormal", normal},
      {"RandomUniform", uniform},
      {"RandomUniformInt", integers},
      {"TruncatedNormal", truncated_normal},
  };
}

}  // namespace tilewright::tensorflow
