#include "schedules/prefetch.h"

#include <algorithm>

#include "ir/error.h"

namespace tilewright {
namespace {

constexpr int64_t kLineBytes = 64;
constexpr int64_t kMostStreams = 8;

/// Where in a tensor's storage the last of its readers inside a loop reads.
struct Reading {
  const Nest* reader;
  std::vector<For> loops;
  std::vector<Index> offsets;
};

std::optional<Reading> find_reading(const std::vector<Nest>& nests, const Nest& source,
                                    const Var& site) {
  for (size_t i = nests.size(); i-- > 0;) {
    const auto loops = nests[i].loops_inside(site);
    // The fill of a scatter has loops of its own.
    if (!loops || nests[i].stage->has_own_loops()) continue;
    Reading reading{&nests[i], *loops};
    for (const Load& read : nests[i].reads_of(*source.stage)) {
      if (read.buffer != source.stage->stage.tensor) continue;
      reading.offsets.push_back(
          ravel(source.storage.locate(read.indices), source.storage.buffer.shape()));
    }
    if (!reading.offsets.empty()) return reading;
  }
  return std::nullopt;
}

/// The loops to spread the hints over. A stage that only widens weights takes little time, so they
/// are those of the contraction that uses its result.
std::vector<For> busiest_loops(const std::vector<Nest>& nests, const Reading& reading,
                               const Var& site) {
  if (reading.reader->stage->stage.role != Role::Operand) return reading.loops;
  const std::optional<Reading> use = find_reading(nests, *reading.reader, site);
  return use ? use->loops : reading.loops;
}

/// The hint, and the loop whose body it opens.
std::pair<Var, Stmt> deal_out(const Buffer& buffer, Span next, const Var& site,
                              const std::vector<For>& loops) {
  next.base = substitute(next.base, {{site, Index(site) + 1}});
  Var host = site;
  Index turn = 0;
  Index turns = 1;
  for (const For& loop : loops) {
    if (is_tile_loop(loop.kind) || loop.var.extent() == 1) continue;
    host = loop.var;
    turn = turn * host.extent() + host;
    turns *= host.extent();
  }
  const int64_t line = kLineBytes / byte_size(buffer.type());
  const Index share = ceil_div(next.count(), turns);
  const Var part("line", ceil_div(share, line));
  const bool is_short = share.is_constant() && part.extent().value() <= kMostStreams;
  // Each hint of a turn walks a stretch of its own, which sets the processor's prefetchers going on
  // several pages at once.
  const Index position = is_short ? ((Index(part) * turns) + turn) * ceil_div(share, part.extent())
                                  : (turn * share) + (Index(part) * line);
  const Stmt hint = make_prefetch({buffer, unravel(next.value_at(position), buffer.shape())});
  return {host, make_for(part, is_short ? LoopKind::Unrolled : LoopKind::Serial, hint)};
}

}  // namespace

std::unordered_map<Var, std::vector<Stmt>> plan_prefetches(const Schedule& schedule,
                                                           const std::vector<Nest>& nests) {
  std::unordered_map<Var, std::vector<Stmt>> hints;
  for (const Nest& nest : nests) {
    for (const auto& [tensor, loop, step] : nest.stage->prefetches) {
      const auto source = std::ranges::find(nests, schedule.find(tensor), &Nest::stage);
      if (source == nests.end() || source->stage->attachment) {
        schedule.reject(step, "only a tensor that is stored whole can be fetched ahead");
      }
      const Var& site = nest.var(loop);
      if (std::ranges::find(nest.loops, site, &For::var)->kind == LoopKind::Vectorized) {
        schedule.reject(step, "the loop is vectorized; use a loop further out");
      }
      const std::optional<Reading> reading = find_reading(nests, *source, site);
      if (!reading) schedule.reject(step, fmt::format("nothing in that loop reads {}", tensor));
      const std::optional<Span> span = span_of(
          reading->offsets, map_each(reading->loops, [](const For& inner) { return inner.var; }));
      if (!span) schedule.reject(step, "there is no telling what the next iteration reads");
      auto [host, hint] =
          deal_out(source->storage.buffer, *span, site, busiest_loops(nests, *reading, site));
      hints[host].push_back(std::move(hint));
    }
  }
  return hints;
}

}  // namespace tilewright
