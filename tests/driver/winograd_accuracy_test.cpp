// What docs/numerics.md promises of a convolution, on random layers and on data that is hard for
// Winograd's method.

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "codegen/library/loaded_model.h"
#include "driver/tilewright.h"
#include "tests/driver/planned_model.h"

namespace tilewright {
namespace {

/// One axis of a window.
struct Side {
  int64_t size = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  [[nodiscard]] int64_t results() const {
    return ((size + before + after - ((taps - 1) * dilation) - 1) / stride) + 1;
  }
  /// Negative in the padding.
  [[nodiscard]] int64_t source(int64_t result, int64_t tap) const {
    const int64_t position = (result * stride) + (tap * dilation) - before;
    return position < size ? position : -1;
  }
};

/// What the direct sum knows of one result.
struct Exact {
  double sum = 0;
  double peak = 0;
  double l1_norm = 0;
};

constexpr int64_t kFilters = 16;

/// A layer of one row is a convolution of rank 1.
struct Layer {
  int64_t channels = 0;
  Side rows;
  Side columns;
  std::vector<double> weights;
  std::vector<double> bias;

  [[nodiscard]] std::vector<int64_t> sides(int64_t Side::* member) const {
    if (rows.size == 1) return {columns.*member};
    return {rows.*member, columns.*member};
  }
  [[nodiscard]] std::vector<int64_t> dims(int64_t count, int64_t Side::* member) const {
    std::vector all{count, channels};
    append(all, sides(member));
    return all;
  }

  [[nodiscard]] Graph graph() const {
    TestModel model;
    const std::vector<int64_t> image = dims(1, &Side::size);
    const Tensor x = model.input("x", {image.begin(), image.end()});
    const Tensor w =
        model.constant("w", Array::of_reals(DType::F32, dims(kFilters, &Side::taps), weights));
    const Tensor b = model.constant("b", Array::of_reals(DType::F32, {kFilters}, bias));
    ops::Window window;
    window.strides = sides(&Side::stride);
    window.dilations = sides(&Side::dilation);
    window.pads = sides(&Side::before);
    append(window.pads, sides(&Side::after));
    return model.finish({ops::conv(x, w, b, window)});
  }

  [[nodiscard]] Exact exact(const double* image, int64_t filter, int64_t row,
                            int64_t column) const {
    Exact found;
    const int64_t taps = rows.taps * columns.taps;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t y = rows.source(row, tap / columns.taps);
      const int64_t x = columns.source(column, tap % columns.taps);
      const double* weight = &weights[(filter * channels * taps) + tap];
      for (int64_t c = 0; c < channels; ++c, weight += taps) {
        found.l1_norm += std::abs(*weight);
        if (y < 0 || x < 0) continue;
        const double value = image[(((c * rows.size) + y) * columns.size) + x];
        found.sum += *weight * value;
        found.peak = std::max(found.peak, std::abs(value));
      }
    }
    return found;
  }
};

class WinogradPromise : public testing::TestWithParam<int> {
 protected:
  template <typename T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[engine_() % options.size()];
  }
  double normal() { return std::normal_distribution()(engine_); }
  bool one_in(uint64_t count) { return engine_() % count == 0; }

  Side random_side(int64_t size) {
    Side side{size, pick({2, 3, 3, 3, 3, 5})};
    if (one_in(4)) (one_in(2) ? side.stride : side.dilation) = 2;
    const int64_t span = (side.taps - 1) * side.dilation;
    side.before = pick({span / 2, span / 2, span});  // The last makes it causal.
    side.after = span - side.before;
    return side;
  }

  Layer random_layer(const std::function<double()>& weight) {
    Layer layer;
    layer.channels = pick({8, 24, 64, 130});
    const bool is_image = !one_in(3);
    if (is_image) layer.rows = random_side(13);
    layer.columns = random_side(is_image ? 14 : 150);
    layer.weights.resize(kFilters * layer.channels * layer.rows.taps * layer.columns.taps);
    layer.bias.resize(kFilters);
    for (double& each : layer.weights) each = static_cast<float>(weight());
    for (double& each : layer.bias) each = static_cast<float>(weight());
    return layer;
  }

  /// `element` gets a position, which is the same for all channels.
  static Array image(const Layer& layer, const std::function<double(int64_t)>& element) {
    Array array(DType::F32, layer.dims(1, &Side::size));
    for (int64_t i = 0; i < array.size(); ++i) {
      array.set(i, Scalar::from_real(DType::F32, element(i % (array.size() / layer.channels))));
    }
    return array;
  }

  std::map<std::string, Array> hard_images(const Layer& layer) {
    std::map<std::string, Array> images;
    const int64_t width = layer.columns.size;
    const auto in_block = [&](int64_t at) { return at % width / 6 == 1 && at / width < 7; };
    for (const double odd : {0.0, -9999.0, 1e20, 1e-30}) {
      images.emplace(fmt::format("a block of {}", odd),
                     image(layer, [&](int64_t at) { return in_block(at) ? odd : normal(); }));
    }
    for (const double odd : {NAN, INFINITY}) {
      images.emplace(fmt::format("some {}", odd),
                     image(layer, [&](int64_t) { return one_in(1000) ? odd : normal(); }));
    }
    // Some of these lie just short of what the test lets through.
    for (const double spread : {1, 3, 6, 12, 25, 50, 100, 400}) {
      const auto scale = [&](int64_t at) { return in_block(at) ? 1 : spread; };
      images.emplace(fmt::format("noise with a spread of {}", spread),
                     image(layer, [&](int64_t at) { return scale(at) * pick({-1.1, 1.1}); }));
      images.emplace(fmt::format("levels with a spread of {}", spread),
                     image(layer, [&](int64_t at) { return scale(at) * 0.7; }));
    }
    images.emplace("rectified", image(layer, [&](int64_t) { return std::max(normal(), 0.0); }));
    images.emplace("huge", image(layer, [&](int64_t) { return normal() * 1e34; }));
    return images;
  }

  /// Asks for a size of tile as a user schedule would, even where it is not offered.
  LoadedModel load(const Layer& layer) {
    const std::string stage = fmt::format("conv_f{}_products", pick({2, 3, 4, 6}));
    return LoadedModel(host_build(layer.graph(), one_in(4) ? Trial{} : Trial{.pinned = {stage}}));
  }

  /// `allowed` is a part of the window's peak times the filter's norm.
  static void expect_within(double allowed, const Layer& layer, LoadedModel& model,
                            const Array& input) {
    const std::vector<double> pixels = input.reals();
    const std::vector<double> found = model.run({input}).front().reals();
    const int64_t width = layer.columns.results();
    const int64_t area = layer.rows.results() * width;
    ASSERT_EQ(found.size(), kFilters * area);
    for (int64_t i = 0; i < kFilters * area; ++i) {
      const Exact exact = layer.exact(pixels.data(), i / area, i % area / width, i % width);
      const double wanted = exact.sum + layer.bias[i / area];
      if (found[i] == wanted || (std::isnan(found[i]) && std::isnan(wanted))) continue;
      const double bias_rounding = exact.peak == 0 || allowed == 0 ? 0 : std::abs(wanted) * 0x1p-23;
      ASSERT_NEAR(found[i], wanted, (allowed * exact.peak * exact.l1_norm) + bias_rounding)
          << "result " << i;
    }
  }

 private:
  std::mt19937_64 engine_{static_cast<uint64_t>(GetParam())};
};

TEST_P(WinogradPromise, AResultDependsOnItsOwnWindowAlone) {
  const std::array<std::function<double()>, 4> weights = {
      [&] { return normal() / 8; }, [&] { return std::abs(normal()) / 8; }, [] { return 1.0 / 9; },
      [&] { return one_in(10) ? normal() : 0; }};
  const Layer layer = random_layer(weights.at(GetParam() % weights.size()));
  LoadedModel model = load(layer);
  for (const auto& [name, input] : hard_images(layer)) {
    SCOPED_TRACE(name);
    expect_within(1e-4, layer, model, input);
  }
}

TEST_P(WinogradPromise, SumsOfWholeNumbersAreExact) {
  const Layer layer = random_layer([&] { return GetParam() % 2 == 0 ? 1 : pick({-2, 0, 1, 3}); });
  LoadedModel model = load(layer);
  expect_within(0, layer, model, image(layer, [](int64_t at) { return at % 14 > 5; }));
  expect_within(0, layer, model, image(layer, [&](int64_t) { return pick({0, 1, 2, 7}); }));
}

INSTANTIATE_TEST_SUITE_P(Seeds, WinogradPromise, testing::Range(0, 24));

}  // namespace
}  // namespace tilewright
