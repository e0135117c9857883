#include "bench/peak.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "codegen/team.h"

namespace tilewright {
namespace {

#ifdef __AVX512F__
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
/// Enough chains to fill both pipes, and few enough for 16 registers.
constexpr int kChains = 12;
constexpr int kSteps = 100000;

using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));

/// Without the attribute, Clang halves the vectors on some of Intel's processors.
[[clang::min_vector_width(kLanes * 32)]]
void multiply_and_add(void* /*closure*/, int64_t begin, int64_t end, char* /*scratch*/) {
  const volatile float unknown = 0.5F;
  const Vector factor = Vector{} + unknown;
  std::array<Vector, kChains> chains{};
  for (Vector& chain : chains) chain += unknown;
  for (int64_t step = begin * kSteps; step < end * kSteps; ++step) {
#pragma GCC unroll 12
    for (Vector& chain : chains) chain = chain * factor + factor;
  }
  Vector total{};
  for (const Vector& chain : chains) total += chain;
  [[maybe_unused]] const volatile Vector kept = total;
}

}  // namespace

double measure_fma_peak(int threads) {
  Team team(threads, 0);
  const int64_t tasks = int64_t{16} * threads;
  double best = 0;
  for (int trial = 0; trial < 50; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    team.get()->launch(team.get(), multiply_and_add, nullptr, tasks);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best,
                    2.0 * kLanes * kChains * kSteps * static_cast<double>(tasks) / elapsed.count());
  }
  return best;
}

}  // namespace tilewright
