#include "autotune/space/features.h"

#include <cmath>

#include "ir/error.h"
#include "schedules/common/footprint.h"

namespace tilewright::tuning {
namespace {

double trips_of(const For& loop) {
  return std::max(static_cast<double>(estimate(loop.var.extent())), 1.0);
}

/// A GPU's blocks are its tasks.
bool counts_tasks(const For& loop) {
  return loop.kind == LoopKind::Parallel || loop.kind == LoopKind::Blocks;
}

bool is_task_loop(const For* loop) { return counts_tasks(*loop); }

/// A statement that does work, inside its loops.
struct Site {
  Stmt stmt;
  /// Outermost first.
  std::vector<const For*> loops;
  int guards = 0;

  /// The product of the trips of the loops that `counts`.
  template <typename Predicate>
  [[nodiscard]] double trips(const Predicate& counts) const {
    double product = 1;
    for (const For* loop : loops) product *= counts(*loop) ? trips_of(*loop) : 1;
    return product;
  }
  [[nodiscard]] double trips(LoopKind kind) const {
    return trips([&](const For& loop) { return loop.kind == kind; });
  }
};

void find_sites(const Stmt& stmt, Site around, std::vector<Site>& sites) {
  if (stmt.is_empty()) return;
  const auto add = [&] { sites.push_back({stmt, around.loops, around.guards}); };
  match(
      stmt.node().kind,
      [&](const Block& block) {
        for (const Stmt& part : block.statements) find_sites(part, around, sites);
      },
      [&](const For& loop) {
        if (loop.kind == LoopKind::Threads) {  // They are the same threads again.
          std::erase_if(around.loops, [&](const For* outer) { return outer->kind == loop.kind; });
        }
        around.loops.push_back(&loop);
        find_sites(loop.body, around, sites);
      },
      [&](const If& branch) {
        ++around.guards;
        find_sites(branch.then, around, sites);
        find_sites(branch.otherwise, around, sites);
      },
      [&](const Allocate& scope) { find_sites(scope.body, around, sites); },
      [&](const Launch& launch) { find_sites(launch.body, around, sites); },
      [&](const Store&) { add(); }, [&](const Prefetch&) { add(); }, [&](const GpuOp&) { add(); },
      [&](const TileOp&) { add(); });
}

std::vector<Site> sites_of(const Function& function) {
  std::vector<Site> sites;
  find_sites(function.body, {}, sites);
  return sites;
}

/// What one thread does for a statement, or for all of them. Work counts vector instructions.
struct Effort {
  double arithmetic = 0;
  double loads = 0;
  double broadcasts = 0;
  double scattered_lanes = 0;
  double stores = 0;
  double tiles = 0;
  double loop_entries = 0;
  double guarded = 0;
  double prefetches = 0;
  double into_l1 = 0;
  double into_l2 = 0;
  double bytes = 0;

  [[nodiscard]] std::vector<double> values() const {
    return {arithmetic,   loads,   broadcasts, scattered_lanes, stores,  tiles,
            loop_entries, guarded, prefetches, into_l1,         into_l2, bytes};
  }
  [[nodiscard]] double instructions() const {
    return arithmetic + loads + broadcasts + scattered_lanes + stores;
  }
};

class SiteModel {
 public:
  SiteModel(const Site& site, const Target& target) : site_(site), target_(target) {
    const double tasks = site.trips(counts_tasks);
    my_share_ = std::ceil(tasks / target.threads) / tasks;
    tiles_ = site.trips([](const For& loop) { return !is_tile_loop(loop.kind); }) * my_share_;
    for (const For* loop : site.loops) {
      if (!is_tile_loop(loop->kind)) serial_.insert(serial_.begin(), loop);
      if (loop->kind == LoopKind::Vectorized) lanes_ = loop;
    }
    const auto* store = site.stmt.as<Store>();
    if (store == nullptr) return;
    for (const Write& write : store->writes) written_.push_back({write.buffer, write.indices});
    for (const Write& write : store->writes) {
      for_each_expr(write.value, [&](const Expr& part) {
        const auto* operation = part.as<Operation>();
        if (operation != nullptr) operations_ += is_math_function(operation->op) ? 14 : 1;
        if (const auto* read = part.as<Load>()) add_once(accesses_, *read);
      });
    }
    for (const Load& element : written_) add_once(accesses_, element);
  }

  [[nodiscard]] Effort effort() const {
    const double copies = tiles_ * site_.trips(LoopKind::Unrolled);
    if (const auto* op = site_.stmt.as<TileOp>()) {
      const double rows = copies * static_cast<double>(op->instruction->shape.rows);
      return op->element ? Effort{.loads = rows} : Effort{.arithmetic = rows};
    }
    if (written_.empty()) return {.prefetches = copies};
    Effort effort{.arithmetic = operations_ * copies,
                  .tiles = tiles_,
                  .loop_entries = serial_.empty() ? 1 : tiles_ / trips_of(*serial_.front()),
                  .guarded = site_.guards * copies};
    for (const Load& access : accesses_) {
      const double moves = distinct_in_tile(access) * tiles_ / steps_unmoved(access);
      if (lanes_ != nullptr && !uses(access, lanes_->var)) {
        effort.broadcasts += moves;
      } else if (lanes_ != nullptr && !is_contiguous(access)) {
        effort.scattered_lanes += moves * trips_of(*lanes_);
      } else {
        (contains(written_, access) ? effort.stores : effort.loads) += moves;
      }
    }
    const std::vector<LoopLevel> all = levels();
    effort.into_l1 = cache_traffic(all, target_.core.l1_bytes);
    effort.into_l2 = cache_traffic(all, target_.core.l2_bytes);
    effort.bytes = all.back().bytes;
    return effort;
  }

  /// The tile, the loops around it, and how the threads share the operands.
  [[nodiscard]] std::vector<double> shape(const Effort& effort) const {
    const double totals = written_.empty() ? 0 : distinct_in_tile(written_.front());
    const double tasks = site_.trips(counts_tasks);
    std::vector<double> values = {site_.trips(LoopKind::Vectorized),
                                  site_.trips(LoopKind::Unrolled),
                                  totals,
                                  written_.empty() ? 0 : steps_unmoved(written_.front()),
                                  100 * effort.loads / std::max(effort.arithmetic, 1.0),
                                  100 * effort.broadcasts / std::max(effort.arithmetic, 1.0),
                                  tasks,
                                  100 * (my_share_ * target_.threads - 1),
                                  serial_.empty() ? 1 : trips_of(*serial_.front())};
    // Adds, for the operand that gives vectors and the one that gives scalars, the bytes in one
    // reduction, in the loop around it, in a task, and in all that the thread does.
    const size_t reduced = written_.empty() ? 0 : loops_unmoved(written_.front());
    const auto task = std::ranges::find_if(serial_, is_task_loop) - serial_.begin();
    for (const bool gives_vectors : {true, false}) {
      for (const size_t depth : {reduced, reduced + 1, static_cast<size_t>(task), serial_.size()}) {
        double bytes = 0;
        for (const Load& access : accesses_) {
          const bool is_vector = lanes_ == nullptr || uses(access, lanes_->var);
          if (is_vector == gives_vectors && !contains(written_, access))
            bytes += touched(access, depth);
        }
        values.push_back(bytes);
      }
    }
    return values;
  }

 private:
  [[nodiscard]] double distinct_in_tile(const Load& access) const {
    return site_.trips(
        [&](const For& loop) { return loop.kind == LoopKind::Unrolled && uses(access, loop.var); });
  }

  /// How many of the innermost loops leave the access where it is, and so in registers.
  [[nodiscard]] size_t loops_unmoved(const Load& access) const {
    const auto moves = [&](const For* loop) {
      return uses(access, loop->var) || counts_tasks(*loop);
    };
    return std::ranges::find_if(serial_, moves) - serial_.begin();
  }

  [[nodiscard]] double steps_unmoved(const Load& access) const {
    double steps = 1;
    for (size_t i = loops_unmoved(access); i-- > 0;) steps *= trips_of(*serial_[i]);
    return steps;
  }

  [[nodiscard]] bool is_contiguous(const Load& access) const {
    const Index offset = ravel(access.indices, access.buffer.shape());
    return !uses(offset - lanes_->var, lanes_->var);
  }

  [[nodiscard]] double my_trips(const For& loop) const {
    return trips_of(loop) * (counts_tasks(loop) ? my_share_ : 1);
  }

  /// In the tile and the `depth` loops around it.
  [[nodiscard]] double touched(const Load& access, size_t depth) const {
    const auto inside = std::span(serial_).first(std::min(depth, serial_.size()));
    return bytes_touched(access.buffer, access.indices, [&](const Var& var) {
      const auto loop = std::ranges::find(site_.loops, var, &For::var);
      const bool runs =
          loop != site_.loops.end() && (is_tile_loop((*loop)->kind) || contains(inside, *loop));
      return runs ? my_trips(**loop) : 1;
    });
  }

  [[nodiscard]] std::vector<LoopLevel> levels() const {
    std::vector<LoopLevel> levels;
    for (size_t depth = 0; depth <= serial_.size(); ++depth) {
      double bytes = 0;
      for (const Load& access : accesses_) bytes += touched(access, depth);
      levels.push_back({depth == 0 ? 1 : my_trips(*serial_[depth - 1]), bytes});
    }
    return levels;
  }

  const Site& site_;
  const Target& target_;
  std::vector<const For*> serial_;  // All but the tile's, innermost first.
  const For* lanes_ = nullptr;
  double my_share_ = 1;
  double tiles_ = 1;
  double operations_ = 0;
  std::vector<Load> written_;
  std::vector<Load> accesses_;
};

}  // namespace

Features describe_loops(const Function& function, const Target& target) {
  const std::vector<Site> sites = sites_of(function);
  std::vector<double> values = Effort().values();
  std::vector<double> hottest;
  double most = -1;
  double all = 0;
  double on_one_thread = 0;
  std::vector<const For*> launches;
  for (const Site& site : sites) {
    const SiteModel model(site, target);
    const Effort effort = model.effort();
    std::ranges::transform(values, effort.values(), values.begin(), std::plus());
    if (effort.instructions() > most) hottest = model.shape(effort);
    most = std::max(most, effort.instructions());
    all += effort.instructions();
    const auto launch = std::ranges::find_if(site.loops, is_task_loop);
    if (launch == site.loops.end()) on_one_thread += effort.instructions();
    if (launch != site.loops.end()) add_once(launches, *launch);
  }
  double largest_buffer = 0;
  double all_buffers = 0;
  for_each_stmt(function.body, [&](const Stmt& part) {
    const auto* scope = part.as<Allocate>();
    const double bytes =
        scope != nullptr ? static_cast<double>(estimate(scope->buffer.bytes())) : 0;
    largest_buffer = std::max(largest_buffer, bytes);
    all_buffers += bytes;
  });
  append(values,
         std::vector{all, all - most, 100 * (all - most) / std::max(all, 1.0), on_one_thread,
                     static_cast<double>(launches.size()), static_cast<double>(sites.size()),
                     unrolled_size(function), largest_buffer, all_buffers});
  append(values, hottest);
  ensure(sites.empty() || values.size() == kFeatureCount, "the features are counted");
  values.resize(kFeatureCount);
  // Rounded as a record rounds them.
  return map_each(values, [](double value) {
    return static_cast<float>(std::round(100 * std::log2(1 + std::max(value, 0.0))) / 100);
  });
}

double unrolled_size(const Function& function) {
  double size = 0;
  for (const Site& site : sites_of(function)) size += site.trips(LoopKind::Unrolled);
  return size;
}

}  // namespace tilewright::tuning
