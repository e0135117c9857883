// Lesson 3: scheduling a matrix product by hand. A schedule changes the loops and never the result,
// so after each change this prints the nest and checks the product.
#include <cmath>
#include <iostream>

#include "driver/tilewright.h"

using namespace tilewright;

namespace {

constexpr int64_t kSize = 96;

void show_and_check(const std::string& title, const Pipeline& matmul) {
  std::cout << "== " << title << "\n" << matmul.loops();
  const Array a = random_array(DType::F32, {kSize, kSize}, 1);
  const Array b = random_array(DType::F32, {kSize, kSize}, 2);
  const std::vector<double> left = a.reals();
  const std::vector<double> right = b.reals();
  const std::vector<double> found = matmul.jit().run({a, b})[0].reals();
  for (int64_t i = 0; i < kSize; ++i) {
    for (int64_t j = 0; j < kSize; ++j) {
      double total = 0;
      for (int64_t k = 0; k < kSize; ++k) total += left[i * kSize + k] * right[k * kSize + j];
      if (std::abs(found[i * kSize + j] - total) > 1e-4) throw std::runtime_error("wrong product");
    }
  }
}

}  // namespace

int main() try {
  const Tensor a = placeholder("a", DType::F32, {kSize, kSize});
  const Tensor b = placeholder("b", DType::F32, {kSize, kSize});
  const Var i("i", kSize);
  const Var j("j", kSize);
  const Var k("k", kSize);
  const Tensor c = compute("c", {i, j}, sum({k}, a(i, k) * b(k, j)));
  Pipeline matmul({a, b}, {c});

  // Without a schedule, the compiler would choose one. An empty one means the loops as written.
  ScheduleWriter schedule = matmul.schedule(c);
  show_and_check("As written", matmul);

  // With the sum outside a tile of 6 x 16, each element of a and b that is loaded is used many
  // times.
  schedule.split("i", 6, "io", "ii").split("j", 16, "jo", "ji");
  schedule.reorder({"jo", "io", "k", "ii", "ji"});
  show_and_check("Tiled", matmul);

  // Unrolled and vectorized, the tile's accumulators stay in registers for the whole sum.
  schedule.unroll("ii").vectorize("ji");
  show_and_check("In registers", matmul);

  // Each thread copies its 16 columns of b, which it can then read in order. Steps may be text too.
  schedule.add(R"(
    parallel(c.jo)
    cache_read(b, c) -> panel
    compute_at(panel, c.jo)
    vectorize(panel.j)
  )");
  show_and_check("Packed and parallel", matmul);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
