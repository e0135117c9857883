#include "te/ops/einsum.h"

#include <algorithm>
#include <map>
#include <optional>

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/broadcast.h"
#include "te/ops/operands.h"

namespace tilewright::ops {
namespace {

/// A letter's code, or -1, -2 and so on for the axes of the ellipsis, counted from its end.
using Label = int;
using Labels = std::vector<Label>;
/// An axis of size 1 that is broadcast.
constexpr Label kRepeated = 0;

constexpr std::string_view kEllipsis = "...";

/// The letters of one operand, or of the result.
struct Subscripts {
  explicit Subscripts(std::string_view given) : text(given) {
    for (size_t i = 0; i < text.size(); ++i) {
      const auto letter = static_cast<unsigned char>(text[i]);
      if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
        letters.push_back(letter);
      } else if (!ellipsis && given.substr(i).starts_with(kEllipsis)) {
        ellipsis = std::ssize(letters);
        i += kEllipsis.size() - 1;
      } else {
        refuse("the subscripts {} hold {}; use letters, and at most one '...'", quote(text),
               quote(text.substr(i, 1)));
      }
    }
  }

  [[nodiscard]] Labels labels(int ellipsis_rank) const {
    Labels all = letters;
    for (int back = 1; ellipsis && back <= ellipsis_rank; ++back) {
      all.insert(all.begin() + *ellipsis, -back);
    }
    return all;
  }

  std::string text;
  Labels letters;
  std::optional<int64_t> ellipsis;
};

struct Factor {
  Tensor tensor;
  Labels labels;
};

std::vector<Factor> label_operands(std::string_view text, const std::vector<Tensor>& operands) {
  constexpr size_t kMostOperands = 32;
  const size_t listed = std::ranges::count(text, ',') + 1;
  if (listed != operands.size() || listed > kMostOperands) {
    refuse("the equation lists {} operands in {}, and there are {}; give as many, and at most {}",
           listed, quote(text), operands.size(), kMostOperands);
  }
  return map_each(operands, [&](const Tensor& operand) {
    const Subscripts subscripts(text.substr(0, text.find(',')));
    text.remove_prefix(std::min(subscripts.text.size() + 1, text.size()));
    const int spare = operand.rank() - static_cast<int>(subscripts.letters.size());
    if (spare < 0 || (spare > 0 && !subscripts.ellipsis)) {
      refuse("the subscripts {} do not fit {}; give one letter for each axis, or use '...'",
             quote(subscripts.text), type_of(operand));
    }
    expect_type(operand, operands.front().type(), "each operand, like the first,");
    return Factor{operand, subscripts.labels(spare)};
  });
}

Labels result_labels(std::optional<std::string_view> text, const std::vector<Factor>& factors) {
  std::map<Label, int> counts;
  for (const Factor& factor : factors) {
    for (const Label label : factor.labels) ++counts[label];
  }
  Labels labels;
  if (!text) {
    for (const auto& [label, count] : counts) {
      if (label < 0 || count == 1) labels.push_back(label);
    }
    return labels;
  }
  labels = Subscripts(*text).labels(counts.empty() ? 0 : -counts.begin()->first);
  for (const Label label : labels) {
    if (counts.contains(label) && std::ranges::count(labels, label) == 1) continue;
    refuse("the result {} must name '{}' once, and only if an operand does; correct the equation",
           quote(*text), static_cast<char>(label));
  }
  return labels;
}

class Contraction {
 public:
  Contraction(std::vector<Factor> factors, Labels result)
      : factors_(std::move(factors)), result_(std::move(result)) {
    for (const Factor& factor : factors_) note_sizes(factor);
    for (Factor& factor : factors_) fit(factor);
  }

  Tensor evaluate() && {
    for (size_t i = 0; factors_.size() > 1 && i < factors_.size(); ++i) {
      // What only one operand has is summed before any product.
      if (kept({i}).size() < labels_of({i}).size()) factors_[i] = multiply({i}, kept({i}));
    }
    while (factors_.size() > 2) {
      const Group pair = cheapest_pair();
      factors_[pair[0]] = multiply(pair, kept(pair));
      factors_.erase(factors_.begin() + static_cast<int64_t>(pair[1]));
    }
    return multiply(factors_.size() == 2 ? Group{0, 1} : Group{0}, result_).tensor;
  }

 private:
  /// Positions in `factors_`.
  using Group = std::vector<size_t>;

  static std::string name_of(Label label) {
    return label > 0 ? std::string(1, static_cast<char>(label)) : fmt::format("e{}", -label);
  }

  void note_sizes(const Factor& factor) {
    for (int i = 0; i < factor.tensor.rank(); ++i) {
      const Index& own = factor.tensor.shape()[i];
      const Label label = factor.labels[i];
      Index& size = sizes_.try_emplace(label, own).first->second;
      if (own != 1 && size != 1 && certainly_differ(own, size)) {
        refuse("{} has the size {}, but {} on axis {} of {}; make them equal, or one of them 1",
               label > 0 ? quote(name_of(label)) : "an axis of '...'", to_string(size),
               to_string(own), i, type_of(factor.tensor));
      }
      size = broadcast_shapes({size}, {own}).front();
    }
  }

  void fit(Factor& factor) const {
    Shape shape = factor.tensor.shape();
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == 1 && sizes_.at(factor.labels[i]) != 1) {
        factor.labels[i] = kRepeated;
      } else {
        shape[i] = sizes_.at(factor.labels[i]);
      }
    }
    factor.tensor = conform_broadcast(factor.tensor, shape, "an operand");
  }

  [[nodiscard]] Labels labels_of(const Group& group) const {
    Labels labels;
    for (const size_t member : group) {
      for (const Label label : factors_[member].labels) add_once(labels, label);
    }
    std::erase(labels, kRepeated);
    return labels;
  }

  /// Those labels of `group` that the result or another factor needs.
  [[nodiscard]] Labels kept(const Group& group) const {
    Labels needed = result_;
    for (size_t i = 0; i < factors_.size(); ++i) {
      if (!contains(group, i)) append(needed, factors_[i].labels);
    }
    Labels labels = labels_of(group);
    std::erase_if(labels, [&](Label label) { return !contains(needed, label); });
    return labels;
  }

  [[nodiscard]] Group cheapest_pair() const {
    std::vector<Group> pairs;
    for (size_t second = 1; second < factors_.size(); ++second) {
      for (size_t first = 0; first < second; ++first) pairs.push_back({first, second});
    }
    return std::ranges::min(pairs, {}, [&](const Group& pair) {
      double products = 1;
      for (const Label label : labels_of(pair)) {
        products *= static_cast<double>(estimate(sizes_.at(label)));
      }
      return products;
    });
  }

  [[nodiscard]] Factor multiply(const Group& group, const Labels& labels) const {
    std::map<Label, Index> at = {{kRepeated, 0}};
    const auto add_axis = [&](Label label) {
      const Var axis(name_of(label), sizes_.at(label));
      at.emplace(label, axis);
      return axis;
    };
    const std::vector<Var> axes = map_each(labels, add_axis);
    std::vector<Var> summed;
    for (const Label label : labels_of(group)) {
      if (!contains(labels, label)) summed.push_back(add_axis(label));
    }
    const std::vector<Expr> reads = map_each(group, [&](size_t member) {
      const Factor& factor = factors_[member];
      return factor.tensor(map_each(factor.labels, [&](Label label) { return at.at(label); }));
    });
    const Expr term = reads.size() == 2 ? reads[0] * reads[1] : reads[0];
    return {compute("einsum", axes, summed.empty() ? term : sum(summed, term)), labels};
  }

  std::vector<Factor> factors_;
  Labels result_;
  std::map<Label, Index> sizes_;
};

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  std::string compact(equation);
  std::erase(compact, ' ');
  const std::string_view text = compact;
  const size_t arrow = text.find("->");
  const std::vector<Factor> factors = label_operands(text.substr(0, arrow), operands);
  const auto result =
      arrow == std::string_view::npos ? std::nullopt : std::optional(text.substr(arrow + 2));
  return Contraction(factors, result_labels(result, factors)).evaluate();
}

}  // namespace tilewright::ops
