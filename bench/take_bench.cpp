// An embedding lookup beside a memcpy of the same rows, and its gradient beside a plain loop. The
// peers have as many threads as we do.
#include <cstring>

#include "bench/entries.h"
#include "codegen/team.h"
#include "driver/tilewright.h"

namespace tilewright {
namespace {

constexpr int64_t kRows = 100000;
constexpr int64_t kWidth = 256;
constexpr int64_t kIndices = 8192;

using Loop = std::function<void(int64_t begin, int64_t end)>;

/// Shares [0, count) out among the threads.
void in_parallel(const Team& team, int64_t count, Loop loop) {
  const auto task = [](void* closure, int64_t begin, int64_t end, char* /*scratch*/) {
    (*static_cast<Loop*>(closure))(begin, end);
  };
  team.run([&](tw_team& threads) { threads.launch(&threads, task, &loop, count, count); });
}

template <typename Element>
Element* elements(Array array) {
  return reinterpret_cast<Element*>(array.data());
}

struct Lookup {
  Tensor table = placeholder("table", DType::F32, {kRows, kWidth});
  Tensor ids = placeholder("ids", DType::I64, {kIndices});
  Tensor rows = ops::take(table, ids);
  Array id_data = random_array(DType::I64, {kIndices}, 1, kRows);
};

Runners take_runners(const Rules& rules) {
  const Lookup lookup;
  const Array table = random_array(DType::F32, {kRows, kWidth}, 2);
  Array rows(DType::F32, {kIndices, kWidth});
  const auto copy = [=, team = Team(rules.target.threads, 0)] {
    const auto* ids = elements<int64_t>(lookup.id_data);
    const auto* from = elements<float>(table);
    auto* to = elements<float>(rows);
    in_parallel(team, kIndices, [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        std::memcpy(to + (i * kWidth), from + (ids[i] * kWidth), kWidth * sizeof(float));
      }
    });
  };
  const Pipeline pipeline({lookup.table, lookup.ids}, {lookup.rows});
  return {0,
          enter_pipeline(pipeline, {table, lookup.id_data}, rules),
          {{"memcpy", copy, [=] { return rows; }}}};
}

/// Adding up is serial, as two indices may name one row.
Runners gradient_runners(const Rules& rules) {
  const Lookup lookup;
  const Array d_rows = random_array(DType::F32, {kIndices, kWidth}, 2);
  Array d_table(DType::F32, {kRows, kWidth});
  const auto add_up = [=, team = Team(rules.target.threads, 0)] {
    const auto* ids = elements<int64_t>(lookup.id_data);
    const auto* from = elements<float>(d_rows);
    auto* to = elements<float>(d_table);
    in_parallel(team, kRows, [=](int64_t begin, int64_t end) {
      std::fill(to + (begin * kWidth), to + (end * kWidth), 0);
    });
    for (int64_t i = 0; i < kIndices; ++i) {
      for (int64_t j = 0; j < kWidth; ++j) to[(ids[i] * kWidth) + j] += from[(i * kWidth) + j];
    }
  };
  const Tensor seed = placeholder("d_rows", DType::F32, lookup.rows.shape());
  const Pipeline pipeline({lookup.ids, seed}, gradients({lookup.rows}, {seed}, {lookup.table}));
  return {kIndices * kWidth,
          enter_pipeline(pipeline, {lookup.id_data, d_rows}, rules),
          {{"loop", add_up, [=] { return d_table; }}}};
}

}  // namespace
}  // namespace tilewright

int main(int argc, char** argv) {
  using namespace tilewright;
  return run_races(argc, argv, "plain C++",
                   {{"take", take_runners}, {"take_gradient", gradient_runners}});
}
