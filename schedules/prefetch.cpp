#include "schedules/prefetch.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/extents.h"

namespace tilewright {
namespace {

constexpr int64_t kLineBytes = 64;
constexpr int64_t kMostStreams = 8;
/// The lines that lookups fetch ahead, and the most of one row: the processor then follows it.
constexpr int64_t kLinesAhead = 64;
constexpr int64_t kMostLinesOfRow = 16;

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

bool is_looked_up_along(const Index& offset, const Var& var) {
  return std::ranges::any_of(offset.terms(), [&](const Term& term) {
    return term.atom->has_loads && uses(Index(term.atom), var);
  });
}

bool reads_only_given(const Schedule& schedule, const std::vector<Index>& offsets) {
  return std::ranges::all_of(offsets, [&](const Index& offset) {
    return std::ranges::none_of(loads_in(offset), [&](const Load& read) {
      return schedule.stage(read.buffer).stage.is_computed();
    });
  });
}

/// `index` for an iteration that may never come: it checks nothing, and what it would load from
/// outside a tensor is 0. Past the end of a row, it runs on into the next.
Index speculated(const Index& index, const std::vector<Nest>& nests) {
  return Rewriter([&](const Expr& part) -> Expr {
    if (const auto* check = part.as<Require>())
      return choose(check->condition, check->value, constant(part.type(), 0));
    const auto* read = part.as<Load>();
    if (read == nullptr) return part;
    const Storage& storage = nest_of(nests, read->buffer).storage_of(read->buffer);
    const Shape& shape = storage.buffer.shape();
    const Index offset = ravel(storage.locate(read->indices), shape);
    return operate(Op::Select,
                   {in_range(offset, element_count(shape)),
                    load(storage.buffer, unravel(offset, shape)), constant(part.type(), 0)});
  })(index);
}

/// The hints for the rows that a later iteration of `site` looks up.
Stmt fetch_rows(const std::vector<Nest>& nests, const Nest& source, const Reading& reading,
                const Var& site) {
  const Buffer& buffer = source.storage.buffer;
  const int64_t line = kLineBytes / byte_size(buffer.type());
  const std::vector<Var> running =
      map_each(reading.loops, [](const For& loop) { return loop.var; });
  std::vector<Stmt> hints;
  for (const Index& offset : reading.offsets) {
    std::vector<Term> along_row(offset.terms().begin(), offset.terms().end());
    std::erase_if(along_row, [](const Term& term) { return term.atom->has_loads; });
    const std::optional<Span> row = span_of({Index::sum(std::move(along_row))}, running);
    const Index length = min(row ? row->count() : 1, buffer.shape().back());
    // A row may start anywhere in a line, so its last element gets a hint too.
    const int64_t last = std::clamp<int64_t>(estimate(length), 1, kMostLinesOfRow * line) - 1;
    const Var part("line", ceil_div(last, line) + 1);
    // Each copy of an unrolled loop inside has a row of its own.
    Substitution ahead;
    std::vector<Var> copies = {part};
    for (const For& loop : reading.loops) {
      const bool has_rows = loop.kind == LoopKind::Unrolled && is_looked_up_along(offset, loop.var);
      ahead.emplace(loop.var,
                    has_rows ? Index(copies.emplace_back(loop.var.name(), loop.var.extent())) : 0);
    }
    const int64_t lines = std::max<int64_t>(element_count(extents_of(copies)).value(), 2);
    ahead.emplace(site, Index(site) + ceil_div(kLinesAhead, lines));
    const Index first = speculated(substitute(offset, ahead), nests);
    const Index element = first + min(Index(part) * line, last);
    hints.push_back(make_prefetch({buffer, unravel(element, buffer.shape())}));
    for (const Var& copy : copies) hints.back() = make_for(copy, LoopKind::Unrolled, hints.back());
  }
  return make_block(hints);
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
      if (std::ranges::any_of(reading->offsets, [&](const Index& offset) {
            return is_looked_up_along(offset, site);
          })) {
        if (!reads_only_given(schedule, reading->offsets))
          schedule.reject(step, "its indices are computed in this kernel, and are not known ahead");
        hints[site].push_back(fetch_rows(nests, *source, *reading, site));
        continue;
      }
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

std::optional<LoopName> loop_of_lookups(const Schedule& schedule, const std::string& reader,
                                        const std::string& tensor) {
  const std::vector<Nest> nests = plan_nests(schedule);
  const Nest& nest = nest_of(nests, schedule.find(reader)->stage.tensor);
  const Nest& source = nest_of(nests, schedule.find(tensor)->stage.tensor);
  for (size_t i = nest.loops.size(); i-- > 0;) {
    const auto& [site, kind, body] = nest.loops[i];
    const std::optional<Reading> reading =
        is_tile_loop(kind) ? std::nullopt : find_reading(nests, source, site);
    if (reading && reads_only_given(schedule, reading->offsets) &&
        is_looked_up_along(reading->offsets.front(), site))
      return LoopName{reader, nest.stage->loops[i].name};
  }
  return std::nullopt;
}

}  // namespace tilewright
