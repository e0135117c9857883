// Lesson 4: where a stage is computed and stored, and how threads share one long sum.
#include <iostream>
#include <numeric>

#include "driver/tilewright.h"

using namespace tilewright;

namespace {

constexpr int64_t kSide = 64;
constexpr int64_t kPadded = kSide + 2;

bool blurs_a_ramp(const std::string& title, const Pipeline& blur) {
  std::cout << "== " << title << "\n" << blur.loops();
  std::vector<float> ramp(kPadded * kPadded);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  std::vector<float> blurred(kSide * kSide);
  blur.jit().run({{ramp, {kPadded, kPadded}}}, {{blurred, {kSide, kSide}}});
  // On a ramp, the nine values of a window add up to nine times the middle one.
  for (int64_t y = 0; y < kSide; ++y) {
    for (int64_t x = 0; x < kSide; ++x) {
      if (blurred[y * kSide + x] != 9 * ramp[(y + 1) * kPadded + x + 1]) return false;
    }
  }
  return true;
}

bool blur_by_rows() {
  const Tensor image = placeholder("image", DType::F32, {kPadded, kPadded});
  const Var row("row", kPadded);
  const Var y("y", kSide);
  const Var x("x", kSide);
  const Tensor across =
      compute("across", {row, x}, image(row, x) + image(row, x + 1) + image(row, x + 2));
  const Tensor down = compute("down", {y, x}, across(y, x) + across(y + 1, x) + across(y + 2, x));
  Pipeline blur({image}, {down});

  // Computing three rows just before they are read keeps them in the cache, but makes each row
  // three times.
  blur.schedule(down).split("y", 16, "strip", "line").parallel("strip");
  blur.schedule(down).stage(across).compute_at(down, "line");
  if (!blurs_a_ramp("compute_at", blur)) return false;

  // Stored one loop further out, the three rows roll: each line adds one and keeps two.
  blur.schedule(down).stage(across).store_at(down, "strip");
  return blurs_a_ramp("store_at", blur);
}

bool sum_in_parts() {
  constexpr int64_t kCount = 100000;
  const Tensor numbers = placeholder("numbers", DType::I64, {kCount});
  const Var k("k", kCount);
  const Tensor total = compute("total", {}, sum({k}, numbers(k)));
  Pipeline adder({numbers}, {total});

  // Threads cannot share k, as they would update one total. rfactor gives each part its own.
  adder.schedule(total).rfactor("k", kCount / 4, "parts");
  adder.schedule(total).stage("parts").parallel("k_part").split("k", 8, "ko", "ki").vectorize("ki");
  std::cout << "== rfactor\n" << adder.loops();

  std::vector<int64_t> values(kCount);
  std::iota(values.begin(), values.end(), 1);
  return adder.jit().run({{values, {kCount}}})[0].integers()[0] == kCount * (kCount + 1) / 2;
}

}  // namespace

int main() try {
  return blur_by_rows() && sum_in_parts() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
