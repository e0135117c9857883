// The two matrix products of bench/kernels/, beside the faster of oneDNN's matmul primitive and its
// sgemm. Both operands arrive in row-major order at run time, so each side packs inside the call.
#include "bench/entries.h"
#include "bench/onednn.h"

namespace tilewright {
namespace {

Array product_of(const Array& a, const Array& b) {
  return {DType::F32, {a.dims()[0], b.dims()[1]}};
}

/// Debian has oneDNN 2, whose interface differs.
dnnl::matmul::primitive_desc plan_matmul(const dnnl::engine& engine, const auto&... operands) {
#if DNNL_VERSION_MAJOR >= 3
  return {engine, operands...};
#else
  return {dnnl::matmul::desc(operands...), engine};
#endif
}

Runner primitive_runner(const Array& a, const Array& b) {
  using dnnl::memory;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  Array c = product_of(a, b);
  const auto describe = [](const Array& array) {
    return memory::desc(array.dims(), memory::data_type::f32, memory::format_tag::ab);
  };
  const auto view = [&](Array array) { return memory(describe(array), engine, array.data()); };
  const std::unordered_map<int, memory> arguments{
      {DNNL_ARG_SRC, view(a)}, {DNNL_ARG_WEIGHTS, view(b)}, {DNNL_ARG_DST, view(c)}};
  const dnnl::matmul matmul(plan_matmul(engine, describe(a), describe(b), describe(c)));
  return {"matmul",
          [=, viewed = std::vector{a, b}]() mutable {
            matmul.execute(stream, arguments);
            stream.wait();
          },
          [=] { return c; }};
}

Runner sgemm_runner(const Array& a, const Array& b) {
  Array c = product_of(a, b);
  const int64_t rows = c.dims()[0];
  const int64_t columns = c.dims()[1];
  const int64_t depth = a.dims()[1];
  return {"sgemm",
          [=]() mutable {
            dnnl::sgemm('N', 'N', rows, columns, depth, 1, reinterpret_cast<const float*>(a.data()),
                        depth, reinterpret_cast<const float*>(b.data()), columns, 0,
                        reinterpret_cast<float*>(c.data()), columns);
          },
          [=] { return c; }};
}

Race race_of(const std::string& name) {
  return {name, [=](const Rules& rules) {
            const auto [program, inputs, ours] = enter_model(name, rules);
            return Runners{
                program.operation_count(),
                ours,
                {primitive_runner(inputs[0], inputs[1]), sgemm_runner(inputs[0], inputs[1])}};
          }};
}

}  // namespace
}  // namespace tilewright

int main(int argc, char** argv) {
  using namespace tilewright;
  return run_races(argc, argv, onednn_name(), {race_of("matmul"), race_of("matmul_odd")});
}
