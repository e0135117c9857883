#include "te/autodiff/differentiate.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "te/autodiff/derivatives.h"
#include "te/autodiff/new_stages.h"
#include "te/autodiff/pad_factors.h"
#include "te/autodiff/pull_back.h"
#include "te/autodiff/shares.h"
#include "te/autodiff/through_scan.h"
#include "te/contraction.h"
#include "te/ops/operands.h"
#include "te/tensor.h"

namespace tilewright::autodiff {
namespace {

/// Halving keeps the expression shallow, however many readers a tensor has.
Expr add_up(std::span<const Expr> parts) {
  if (parts.size() == 1) return parts.front();
  const Expr front = add_up(parts.first(parts.size() / 2));
  return front + add_up(parts.subspan(parts.size() / 2));
}

/// An element that a later stage does not choose has a gradient of zero. It must pass on zero, even
/// if its own derivative is infinite or NaN. Any other product with zero is left as it is, because
/// a second derivative depends on it.
Flow zero_if_unused(const Flow& flow, const Flow& seed) {
  if (loads_in(flow.amount).size() == loads_in(seed.amount).size()) return flow;
  return flow.with_amount(choose(equal(seed.amount, 0) && is_nan(flow.amount), 0, flow.amount));
}

/// If `stage` only pads a tensor with a constant, the operands of its select.
const std::vector<Expr>* as_padding(const Stage& stage) {
  const auto* map = stage.as<Map>();
  const auto* operands = map != nullptr ? map->value.operands_of(Op::Select) : nullptr;
  if (operands == nullptr || (*operands)[2].as<Literal>() == nullptr) return nullptr;
  const auto* read = (*operands)[1].as<Load>();
  const auto is_shifted = [](const Index& index, const Var& axis) {
    return (index - axis).is_constant();
  };
  const bool pads = read != nullptr && loads_in((*operands)[0]).empty() &&
                    std::ranges::equal(read->indices, map->axes, is_shifted);
  return pads ? operands : nullptr;
}

/// What a tensor's readers have sent it so far.
struct Account {
  const Stage* stage = nullptr;
  std::vector<Var> element;
  std::vector<Expr> parts = {};
  std::optional<Buffer> last_sender = {};
};

class Sweep {
 public:
  Sweep(const Program& program, const std::vector<Buffer>& wanted)
      : program_(program), wanted_(wanted.begin(), wanted.end()) {
    for (const Recurrence& recurrence : find_recurrences(program)) {
      for (const size_t position : recurrence) {
        const Stage& stage = program.stages[position];
        if (stage.as<Scan>() != nullptr) recurrences_.emplace(stage.tensor, recurrence);
      }
    }
    const auto is_varied = [&](const Buffer& operand) { return varied_.contains(operand); };
    for (const Stage& stage : program.stages) {
      const Buffer& tensor = stage.tensor;
      if (!is_float(tensor.type())) continue;
      if (!wanted_.contains(tensor) && std::ranges::none_of(stage.operands(), is_varied)) continue;
      varied_.insert(tensor);
      const auto like = [](const Var& axis) { return Var(axis.name(), axis.extent()); };
      accounts_.emplace(tensor, Account{&stage, stage.is_computed() ? map_each(stage.axes(), like)
                                                                    : make_axes(tensor.shape())});
    }
  }

  void plant(const Seed& seed) {
    if (!varied_.contains(seed.output) || contains(seed.output.shape(), Index(0))) return;
    Account& account = accounts_.at(seed.output);
    account.parts.push_back(ops::widen(load(seed.gradient, as_indices(account.element))));
  }

  /// All of the stage's readers have been visited.
  void visit(const Stage& stage) {
    const bool is_result = recurrences_.contains(stage.tensor);
    if (const std::optional<Buffer> gradient = close_account(stage)) {
      if (is_result) {
        scan_gradients_.emplace(stage.tensor, *gradient);
      } else {
        for (const Share& share : shares_of(stage, *gradient, result_.stages)) send(share, stage);
      }
    }
    if (is_result) send_through_scan(stage);
    result_.origins.resize(result_.stages.size(), stage.tensor);
  }

  Backward finish(const std::vector<Buffer>& wanted) && {
    result_.gradients =
        map_each(wanted, [&](const Buffer& tensor) { return gradients_.at(tensor); });
    return std::move(result_);
  }

 private:
  /// Returns the stage's gradient, if any reader has sent it something.
  std::optional<Buffer> close_account(const Stage& stage) {
    if (!varied_.contains(stage.tensor)) return std::nullopt;
    const Account& account = accounts_.at(stage.tensor);
    if (account.parts.empty() && !wanted_.contains(stage.tensor)) return std::nullopt;
    const Buffer gradient = settle(account);
    gradients_.emplace(stage.tensor, gradient);
    result_.origins.resize(result_.stages.size(), account.last_sender.value_or(stage.tensor));
    return account.parts.empty() ? std::nullopt : std::optional(gradient);
  }

  /// The tensor that holds the sum of an account. No stage is made only to copy another.
  Buffer settle(const Account& account) {
    const Buffer& tensor = account.stage->tensor;
    const std::string name = "d_" + tensor.name();
    const Expr total = cast(tensor.type(), account.parts.empty() ? Expr(0) : add_up(account.parts));
    const auto* read = total.as<Load>();
    if (read != nullptr && read->buffer.shape() == tensor.shape() &&
        read->indices == as_indices(account.element)) {
      if (const auto unread = unread_.find(read->buffer); unread != unread_.end()) {
        return result_.stages[unread->second].tensor = Buffer(name, tensor.type(), tensor.shape());
      }
      if (!wanted_.contains(tensor)) return read->buffer;
    }
    return add_stage(result_.stages, name, Map{account.element, total});
  }

  void send(const Share& share, const Stage& stage) {
    const bool is_map = stage.as<Map>() != nullptr;
    const std::optional<Expr> stored =
        is_map ? std::optional(load(stage.tensor, as_indices(share.domain))) : std::nullopt;
    const bool contracts = is_contraction(stage);
    for (ReadFlow arrival : flows_to_reads(share.value, share.seed, varied_, stored)) {
      // A sum of products must stay one to run at speed.
      const bool is_plain = contracts || (!is_map && is_product_of_reads(arrival.flow.amount));
      if (!is_plain) arrival.flow = zero_if_unused(arrival.flow, share.seed);
      arrival = past_padding(std::move(arrival));
      Account& account = accounts_.at(arrival.read.buffer);
      const size_t before = result_.stages.size();
      const std::optional<Expr> part =
          pull_back(arrival, share.domain, account.element, result_.stages);
      if (!part) continue;
      account.parts.push_back(*part);
      account.last_sender = stage.tensor;
      if (result_.stages.size() > before) {
        unread_.emplace(result_.stages.back().tensor, result_.stages.size() - 1);
      }
    }
  }

  /// It waits for the scan's first result, by when all of them have their gradients.
  void send_through_scan(const Stage& scan) {
    const Recurrence& recurrence = recurrences_.at(scan.tensor);
    const auto stages = map_each(recurrence, [&](size_t i) { return program_.stages[i].tensor; });
    const auto is_result = [&](const Buffer& tensor) { return recurrences_.contains(tensor); };
    const auto has_gradient = [&](const Buffer& tensor) {
      return scan_gradients_.contains(tensor);
    };
    if (*std::ranges::find_if(stages, is_result) != scan.tensor ||
        std::ranges::none_of(stages, has_gradient))
      return;
    std::vector<Buffer> operands = operands_of(program_, recurrence);
    std::erase_if(operands, [&](const Buffer& operand) { return !varied_.contains(operand); });
    if (operands.empty()) return;
    const std::vector<Buffer> shares =
        through_scan(program_, recurrence, scan_gradients_, operands, result_.stages);
    for (size_t i = 0; i < operands.size(); ++i) {
      Account& account = accounts_.at(operands[i]);
      account.parts.push_back(ops::widen(load(shares[i], as_indices(account.element))));
      account.last_sender = scan.tensor;
    }
  }

  /// Sends a flow straight to the tensor inside a padding. The gradient of the border would only be
  /// thrown away, and around a small image it is much of the work.
  [[nodiscard]] ReadFlow past_padding(ReadFlow arrival) const {
    while (!wanted_.contains(arrival.read.buffer)) {
      const Stage& stage = *accounts_.at(arrival.read.buffer).stage;
      const std::vector<Expr>* padding = as_padding(stage);
      if (padding == nullptr) break;
      const Substitution at = bind_vars(stage.axes(), arrival.read.indices);
      arrival = {*substitute((*padding)[1], at).as<Load>(),
                 arrival.flow.provided(substitute((*padding)[0], at))};
    }
    return arrival;
  }

  const Program& program_;
  std::unordered_map<Buffer, Recurrence> recurrences_;  // By their scans.
  std::unordered_set<Buffer> wanted_;
  /// The float tensors that depend on a wanted one.
  std::unordered_set<Buffer> varied_;
  std::unordered_map<Buffer, Account> accounts_;
  std::unordered_map<Buffer, Buffer> gradients_;
  std::unordered_map<Buffer, Buffer> scan_gradients_;
  /// The positions of the new stages that only one part of one account reads.
  std::unordered_map<Buffer, size_t> unread_;
  Backward result_;
};

}  // namespace

Backward differentiate(const Program& program, const std::vector<Seed>& seeds,
                       const std::vector<Buffer>& with_respect_to) {
  Sweep sweep(program, with_respect_to);
  for (const Seed& seed : seeds) sweep.plant(seed);
  for (const Stage& stage : std::views::reverse(program.stages)) sweep.visit(stage);
  return std::move(sweep).finish(with_respect_to);
}

}  // namespace tilewright::autodiff
