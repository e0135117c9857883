#include "schedules/lower_sort.h"

#include <array>
#include <bit>

#include "ir/rewrite.h"
#include "schedules/sort_heap.h"

namespace tilewright {
namespace {

constexpr int64_t kLanes = 16;
constexpr int64_t kLongestCountedRow = 96;
/// The heap is faster while it keeps at most one candidate in this many.
constexpr int64_t kFewestCandidatesForEachKept = 48;
/// The vectors that are tested together.
constexpr int64_t kVectorsInBlock = 4;
constexpr int64_t kDigits = 256;

Stmt store(const Buffer& buffer, std::vector<Index> at, const Expr& value) {
  return make_store({{buffer, std::move(at), cast(buffer.type(), value)}});
}

Stmt repeat(const Var& var, const Stmt& body) { return make_for(var, LoopKind::Serial, body); }

/// Runs `body` in vectors for each position below `count`.
Stmt in_vectors(const Index& count, const std::function<Stmt(const Index&)>& body) {
  const Var vector("vector", ceil_div(count, kLanes));
  const Var lane("lane", kLanes);
  const Index position = Index(vector) * kLanes + lane;
  return repeat(vector,
                make_for(lane, LoopKind::Vectorized, make_if(position < count, body(position))));
}

/// An unsigned integer that is smaller wherever `key` comes first. NaN counts as the largest value,
/// and the two zeros are equal.
Expr as_ordinal(Expr key, Order order) {
  if (is_half(key.type())) key = cast(DType::F32, key);
  const int bytes = byte_size(key.type());
  const DType type = std::array{DType::U8, DType::U16, DType::U32, DType::U64}.at(
      std::countr_zero(static_cast<unsigned>(bytes)));
  const Expr top = Scalar::from_bits(type, uint64_t{1} << ((8 * bytes) - 1));
  Expr ordinal = bitcast(type, key);
  if (is_signed(key.type())) ordinal = ordinal ^ top;
  if (is_float(key.type()))
    ordinal = choose(is_nan(key), Scalar::highest(type), choose(key < 0, ~ordinal, ordinal | top));
  return order == Order::Ascending ? ordinal : ~ordinal;
}

class RowSorter {
 public:
  using Writer = std::function<Stmt(const Index& rank, const Expr& number)>;

  RowSorter(const Sort& sort, Var candidate, const Expr& key, const Writer& write)
      : candidate_(std::move(candidate)),
        key_(as_ordinal(key, sort.order)),
        count_(candidate_.extent()),
        kept_(sort.axes[sort.axis].extent()),
        write_(write) {}

  [[nodiscard]] Stmt run() const {
    const Var spare("spare", max(kept_ - count_, 0));
    const Stmt sorted = make_if(
        count_ <= kLongestCountedRow, count_ranks(),
        make_if(kept_ * kFewestCandidatesForEachKept <= count_, keep_in_heap(), sort_by_digits()));
    return make_block({make_if(kept_ > 0, sorted), repeat(spare, write_(count_ + spare, count_))});
  }

 private:
  [[nodiscard]] Expr key_of(const Index& number) const {
    return substitute(key_, {{candidate_, number}});
  }

  [[nodiscard]] Stmt count_ranks() const {
    const Index room = count_.is_constant() ? round_up(count_.value(), kLanes) : kLongestCountedRow;
    const Buffer keys("keys", key_.type(), {room});
    const Buffer ranks("ranks", DType::I32, {room});
    const Buffer counts("counts", DType::I32, {kLanes});
    const Var vector("vector", ceil_div(count_, kLanes));
    const Var lane("lane", kLanes);
    const Var other("other", count_);
    const Index own = Index(vector) * kLanes + lane;
    const auto in_lanes = [&](const Stmt& body) {
      return make_for(lane, LoopKind::Vectorized, body);
    };
    const Expr is_before = load(keys, {other}) < load(keys, {own}) ||
                           (equal(load(keys, {other}), load(keys, {own})) &&
                            cast(DType::I32, Index(other)) < cast(DType::I32, own));
    const Stmt count = make_block(
        {in_lanes(store(counts, {lane}, 0)),
         repeat(other, in_lanes(store(counts, {lane},
                                      load(counts, {lane}) + cast(DType::I32, is_before)))),
         in_lanes(store(ranks, {own}, load(counts, {lane})))});
    const Stmt fill = in_lanes(store(
        keys, {own}, operate(Op::Select, {own < count_, key_of(own), constant(key_.type(), 0)})));
    const Index rank = to_index(load(ranks, {other}));
    return make_allocate(
        keys,
        make_allocate(
            ranks, make_block({repeat(vector, fill), repeat(vector, make_allocate(counts, count)),
                               repeat(other, make_if(rank < kept_, write_(rank, Index(other))))})));
  }

  [[nodiscard]] Stmt keep_in_heap() const {
    const SortHeap heap(key_.type(), kept_);
    const Var slot("slot", kept_);
    const Stmt clear = heap.put(slot, Scalar::highest(key_.type()), count_);

    // Candidates come in order, so one that only ties with the worst loses, unless that is a
    // filler.
    const Buffer limit("limit", key_.type(), {1});
    const Var block("block", ceil_div(count_, kVectorsInBlock * kLanes));
    const Index first = Index(block) * (kVectorsInBlock * kLanes);
    const auto beats_limit = [&](const Expr& key) {
      return key < load(limit, {0}) || first < kept_;
    };

    const Buffer best("best", key_.type(), {kLanes});
    const Var lane("lane", kLanes);
    Expr least = Scalar::highest(key_.type());
    for (int64_t vector = 0; vector < kVectorsInBlock; ++vector) {
      const Index number = first + (vector * kLanes) + lane;
      least = min(least, operate(Op::Select,
                                 {number < count_, key_of(number), Scalar::highest(key_.type())}));
    }
    std::vector<Stmt> steps = {store(limit, {0}, heap.key(0)),
                               make_for(lane, LoopKind::Vectorized, store(best, {lane}, least))};
    for (int64_t half = kLanes / 2; half > 0; half /= 2) {
      const Var low("lane", half);
      steps.push_back(
          make_for(low, LoopKind::Vectorized,
                   store(best, {low}, min(load(best, {low}), load(best, {Index(low) + half})))));
    }

    // The few that beat it are listed without a branch for each.
    const Buffer keys("block_keys", key_.type(), {kVectorsInBlock * kLanes});
    const Buffer listed("listed", DType::I32, {(kVectorsInBlock * kLanes) + 1});
    const Buffer length("length", DType::I64, {1});
    const Var place("place", min(count_ - first, kVectorsInBlock * kLanes));
    const Expr end = load(length, {0});
    const Stmt list =
        make_store({{listed, {to_index(end)}, cast(DType::I32, Index(place))},
                    {length, {0}, end + cast(DType::I64, beats_limit(load(keys, {place})))}});
    const Var entry("entry", to_index(end));
    const Index found = to_index(load(listed, {entry}));
    const Stmt offer = make_block({heap.put(kept_, load(keys, {found}), first + found),
                                   make_if(heap.precedes(kept_, 0), heap.replace_top(kept_))});
    const Stmt offer_all = make_block(
        {in_vectors(place.extent(),
                    [&](const Index& at) { return store(keys, {at}, key_of(first + at)); }),
         store(length, {0}, 0), repeat(place, list), repeat(entry, offer)});
    steps.push_back(
        make_if(beats_limit(load(best, {0})),
                make_allocate(keys, make_allocate(listed, make_allocate(length, offer_all)))));

    const Var taken("taken", kept_);
    const Index rank = kept_ - 1 - taken;
    const Stmt take = make_block({write_(rank, heap.number(0)), heap.replace_top(rank)});
    return heap.allocate(
        make_block({repeat(slot, clear),
                    repeat(block, make_allocate(limit, make_allocate(best, make_block(steps)))),
                    repeat(taken, take)}));
  }

  /// Each pass is stable, and takes the entries from one half of the buffers to the other.
  [[nodiscard]] Stmt sort_by_digits() const {
    const int passes = byte_size(key_.type());
    const DType number_type = count_.bounds().high <= INT32_MAX ? DType::I32 : DType::I64;
    const Buffer keys("keys", key_.type(), {2, count_});
    const Buffer numbers("numbers", number_type, {2, count_});
    const Buffer places("places", number_type, {passes, kDigits});
    const Buffer total("total", number_type, {1});
    const Var entry("entry", count_);
    const auto place_of = [&](int pass) {
      const Expr digit = cast(DType::U8, load(keys, {pass % 2, entry}) >> (8 * pass));
      return std::vector<Index>{pass, to_index(digit)};
    };

    std::vector<Stmt> steps = {in_vectors(count_, [&](const Index& at) {
      return make_store({{keys, {0, at}, key_of(at)}, {numbers, {0, at}, cast(number_type, at)}});
    })};
    std::vector<Write> tallies;
    for (int pass = 0; pass < passes; ++pass) {
      steps.push_back(
          in_vectors(kDigits, [&](const Index& digit) { return store(places, {pass, digit}, 0); }));
      const std::vector<Index> at = {
          pass, to_index(cast(DType::U8, load(keys, {0, entry}) >> (8 * pass)))};
      tallies.push_back({places, at, load(places, at) + 1});
    }
    steps.push_back(repeat(entry, make_store(std::move(tallies))));
    for (int pass = 0; pass < passes; ++pass) {
      const Var digit("digit", kDigits);
      steps.push_back(store(total, {0}, 0));
      steps.push_back(repeat(
          digit, make_store({{places, {pass, digit}, load(total, {0})},
                             {total, {0}, load(total, {0}) + load(places, {pass, digit})}})));
      const Expr next = load(places, place_of(pass));
      const std::vector<Index> from = {pass % 2, entry};
      const std::vector<Index> to = {1 - (pass % 2), to_index(next)};
      steps.push_back(repeat(entry, make_store({{keys, to, load(keys, from)},
                                                {numbers, to, load(numbers, from)},
                                                {places, place_of(pass), next + 1}})));
    }
    const Var rank("rank", min(kept_, count_));
    steps.push_back(
        repeat(rank, write_(rank, cast(DType::I64, load(numbers, {passes % 2, rank})))));
    return make_allocate(
        keys,
        make_allocate(numbers, make_allocate(places, make_allocate(total, make_block(steps)))));
  }

  Var candidate_;
  Expr key_;
  Index count_;
  Index kept_;
  const Writer& write_;
};

}  // namespace

Stmt lower_sort(const Sort& sort, const Var& candidate, const Expr& key,
                const std::function<Stmt(const Index& rank, const Expr& number)>& write) {
  return RowSorter(sort, candidate, key, write).run();
}

}  // namespace tilewright
