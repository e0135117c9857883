#include "graph/share_tables.h"

#include <algorithm>
#include <cstring>

#include "graph/dataflow.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

/// A smaller table is not worth the slower lookups.
constexpr size_t kLeastSharedBytes = 1 << 18;

/// Compares bits, in tiles that stay in the cache.
bool is_transpose(const Array& a, const Array& b) {
  constexpr int64_t kTile = 64;
  const int64_t rows = a.dims()[0];
  const int64_t columns = a.dims()[1];
  if (b.dims() != std::vector{columns, rows}) return false;
  const int width = byte_size(a.type());
  for (int64_t first = 0; first < rows; first += kTile) {
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = first; i < std::min(first + kTile, rows); ++i) {
        const std::byte* element = a.data() + ((i * columns + j) * width);
        if (!std::equal(element, element + width, b.data() + ((j * rows + i) * width)))
          return false;
      }
    }
  }
  return true;
}

bool is_copy(const Array& a, const Array& b) {
  return a.dims() == b.dims() && std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

}  // namespace

bool only_looks_up(const Stage& stage, const Buffer& table) {
  return std::ranges::all_of(stage.reads(), [&](const Load& read) {
    return read.buffer != table || std::ranges::any_of(read.indices, &Index::has_loads);
  });
}

void share_tables(Graph& graph, const PassOptions& options) {
  std::vector<Stage>& stages = graph.program.stages;
  const Dataflow flow(graph.program);
  std::vector<size_t> tables;
  std::vector<size_t> weights;
  for (size_t i = 0; i < stages.size(); ++i) {
    const auto* constant = stages[i].as<Constant>();
    if (constant == nullptr || stages[i].tensor.rank() != 2 ||
        constant->data.bytes() < kLeastSharedBytes)
      continue;
    const auto looks_up = [&](size_t j) { return only_looks_up(stages[j], stages[i].tensor); };
    const auto multiplies = [&](size_t j) { return is_contraction(stages[j]); };
    if (!flow.is_output[i] && !flow.readers[i].empty() &&
        std::ranges::all_of(flow.readers[i], looks_up)) {
      tables.push_back(i);
    } else if (std::ranges::any_of(flow.readers[i], multiplies)) {
      weights.push_back(i);
    }
  }

  std::vector<Buffer> shared;
  for (const size_t table : tables) {
    const Array& elements = stages[table].as<Constant>()->data;
    for (const size_t twin : weights) {
      const Array& others = stages[twin].as<Constant>()->data;
      if (others.type() != elements.type()) continue;
      const bool is_transposed = !is_copy(elements, others);
      if (is_transposed && !is_transpose(elements, others)) continue;
      const Knob knob{"table", {"shared"}, "separate", {&stages[flow.readers[table].front()]}};
      if (!options.constraints.stages.empty() || options.choose(knob) != "shared") break;
      for (const size_t reader : flow.readers[table]) {
        stages[reader] = stages[reader].with_loads([&](const Load& read) -> std::optional<Expr> {
          if (read.buffer != stages[table].tensor) return std::nullopt;
          std::vector<Index> indices = read.indices;
          if (is_transposed) std::ranges::reverse(indices);
          return load(stages[twin].tensor, indices);
        });
      }
      shared.push_back(stages[twin].tensor);
      break;
    }
  }
  if (shared.empty()) return;
  // The weights now have an earlier reader.
  std::vector<Stage> ordered;
  for (const bool is_shared : {true, false}) {
    std::ranges::copy_if(stages, std::back_inserter(ordered), [&](const Stage& stage) {
      return contains(shared, stage.tensor) == is_shared;
    });
  }
  stages = std::move(ordered);
  graph.program = without_dead_stages(std::move(graph.program));
}

}  // namespace tilewright
