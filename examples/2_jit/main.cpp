// Lesson 2: the operator of lesson 1 from C++, compiled in memory and called at once.
#include <iostream>

#include "driver/tilewright.h"

using namespace tilewright;

namespace {

Pipeline nearest_centre() {
  // A size may stay symbolic. Each call then takes it from its inputs.
  const Var n = Var::size("N");
  const Tensor points = placeholder("points", DType::F32, {n, 2});
  const Tensor centres = placeholder("centres", DType::F32, {3, 2});

  // An axis has a name and an extent.
  const Var i("i", n);
  const Var j("j", 3);
  const Var k("k", 2);
  const Expr gap = points(i, k) - centres(j, k);
  const Tensor distance = compute("distance", {i, j}, sum({k}, gap * gap));
  const Tensor label = compute("label", {i}, argmin({j}, distance(i, j)));
  return {{points, centres}, {label}};
}

}  // namespace

int main() try {
  const Executable nearest = nearest_centre().jit();

  // Arrays own their elements, and `run` returns new ones.
  const Array centres = Array::of_reals(DType::F32, {3, 2}, {0, 0, 10, 0, 0, 10});
  const Array one_point = Array::of_reals(DType::F32, {1, 2}, {1, 7});
  const Array label = nearest.run({one_point, centres})[0];
  std::cout << "(1, 7) is nearest to centre " << label.integers()[0] << '\n';

  // It also works on your own memory, given with its shape, and then copies nothing.
  const std::vector<float> points = {9, 1, 1, 1, -2, 8, 6, 0};
  std::vector<int64_t> labels(4);
  nearest.run({{points, {4, 2}}, centres}, {{labels, {4}}});

  return label.integers()[0] == 2 && labels == std::vector<int64_t>{1, 0, 2, 1} ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
