#include "graph/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "ir/support.h"

namespace tilewright {
namespace {

/// Up to this many pairs of blocks that are alive together, each block looks at all the others.
constexpr size_t kMostRivalPairs = size_t{1} << 20U;

/// Where a block lies at the estimated sizes.
struct Span {
  int64_t offset = 0;
  int64_t end = 0;

  auto operator<=>(const Span&) const = default;
};

/// The numbers below `count`, sorted by `key` and then by themselves.
template <typename Key>
std::vector<size_t> sorted_by(size_t count, Key key) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(key(i), i); });
  return order;
}

/// Calls `visit(place, alive)` as each block comes to life. It and the other living blocks are
/// given by their places in `order`.
template <typename Visit>
void sweep(const std::vector<MemoryBlock>& blocks, const std::vector<size_t>& order, Visit visit) {
  const auto births =
      sorted_by(order.size(), [&](size_t i) { return blocks[order[i]].first_step; });
  const auto deaths = sorted_by(order.size(), [&](size_t i) { return blocks[order[i]].last_step; });
  std::set<size_t> alive;
  auto dying = deaths.begin();
  for (const size_t place : births) {
    while (blocks[order[*dying]].last_step < blocks[order[place]].first_step) alive.erase(*dying++);
    visit(place, alive);
    alive.insert(place);
  }
}

/// Takes the largest block first, and puts each in the lowest gap that is free for its whole life.
std::vector<Span> place_greedily(const std::vector<MemoryBlock>& blocks,
                                 const std::vector<int64_t>& bytes) {
  const auto order = sorted_by(blocks.size(), [&](size_t block) { return -bytes[block]; });
  std::vector<std::vector<size_t>> earlier_rivals(blocks.size());
  sweep(blocks, order, [&](size_t place, const std::set<size_t>& alive) {
    for (const size_t other : alive) {
      earlier_rivals[std::max(place, other)].push_back(order[std::min(place, other)]);
    }
  });
  std::vector<Span> spans(blocks.size());
  for (size_t place = 0; place < order.size(); ++place) {
    std::vector<Span> taken = map_each(earlier_rivals[place], [&](size_t b) { return spans[b]; });
    std::ranges::sort(taken);
    const int64_t size = bytes[order[place]];
    int64_t offset = 0;
    for (const Span& span : taken) {
      if (span.offset - offset >= size) break;
      offset = std::max(offset, span.end);
    }
    spans[order[place]] = {offset, checked_add(offset, size)};
  }
  return spans;
}

/// Takes the blocks as they come to life, and puts each in the smallest span that a dead one left.
std::vector<Span> place_in_turn(const std::vector<MemoryBlock>& blocks,
                                const std::vector<int64_t>& bytes) {
  const auto deaths = sorted_by(blocks.size(), [&](size_t i) { return blocks[i].last_step; });
  std::vector<Span> spans(blocks.size());
  std::multimap<int64_t, Span> vacant;  // By size.
  int64_t top = 0;
  auto dying = deaths.begin();
  for (const size_t block :
       sorted_by(blocks.size(), [&](size_t i) { return blocks[i].first_step; })) {
    for (; blocks[*dying].last_step < blocks[block].first_step; ++dying) {
      vacant.emplace(spans[*dying].end - spans[*dying].offset, spans[*dying]);
    }
    if (const auto fit = vacant.lower_bound(bytes[block]); fit != vacant.end()) {
      spans[block] = vacant.extract(fit).mapped();
    } else {
      spans[block] = {top, checked_add(top, bytes[block])};
      top = spans[block].end;
    }
  }
  return spans;
}

size_t count_rival_pairs(const std::vector<MemoryBlock>& blocks) {
  size_t pairs = 0;
  sweep(blocks, sorted_by(blocks.size(), std::identity()),
        [&](size_t /*place*/, const std::set<size_t>& alive) { pairs += alive.size(); });
  return pairs;
}

}  // namespace

MemoryPlan plan_memory(const std::vector<MemoryBlock>& blocks) {
  const std::vector<int64_t> bytes = map_each(blocks, [](const MemoryBlock& block) {
    return round_up(std::max<int64_t>(estimate(block.bytes), 0), kArenaAlignment);
  });
  const std::vector<Span> spans = count_rival_pairs(blocks) <= kMostRivalPairs
                                      ? place_greedily(blocks, bytes)
                                      : place_in_turn(blocks, bytes);

  MemoryPlan plan;
  plan.order = sorted_by(blocks.size(), [&](size_t block) { return spans[block]; });
  plan.beneath.resize(blocks.size());
  // The living blocks form one stack, so tying each to its two neighbours keeps all of them apart.
  sweep(blocks, plan.order, [&](size_t place, const std::set<size_t>& alive) {
    const size_t block = plan.order[place];
    const auto above = alive.upper_bound(place);
    if (above != alive.end()) plan.beneath[plan.order[*above]].push_back(block);
    if (above != alive.begin()) plan.beneath[block].push_back(plan.order[*std::prev(above)]);
  });

  plan.offsets.resize(blocks.size());
  for (const size_t block : plan.order) {
    for (const size_t lower : plan.beneath[block]) {
      plan.offsets[block] = std::max(plan.offsets[block], plan.offsets[lower] + bytes[lower]);
    }
    plan.total_bytes = std::max(plan.total_bytes, plan.offsets[block] + bytes[block]);
  }
  return plan;
}

}  // namespace tilewright
