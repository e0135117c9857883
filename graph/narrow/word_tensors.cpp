#include "graph/narrow/word_tensors.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ir/extents.h"
#include "ir/support.h"
#include "te/quantization.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

Constant constant_words(const Array& data, const Cut& cut) {
  const Array blocks = pack(data, Layout::blocked(static_cast<int>(data.dims().size()),
                                                  static_cast<int>(cut.axis), cut.count));
  std::vector<int64_t> dims = blocks.dims();
  dims.pop_back();
  Array words(cut.count * byte_size(data.type()) == 2 ? DType::U16 : DType::U32, dims);
  std::memcpy(words.data(), blocks.data(), blocks.bytes());
  return {words, is_byte(data.type()) ? std::optional(data.type()) : std::nullopt};
}

Expr packed(const Buffer& tensor, const std::vector<Var>& axes, const Cut& cut) {
  std::vector<Expr> elements(cut.count, constant(tensor.type(), 0));
  for (int i = 0; i < cut.needed; ++i) {
    std::vector<Index> at = as_indices(axes);
    at[cut.axis] = (at[cut.axis] * cut.stride) + (i * cut.dilation);
    elements[i] = select(at[cut.axis] < tensor.shape()[cut.axis], load(tensor, at), elements[i]);
  }
  return operate(Op::Pack, std::move(elements));
}

/// Blocks lie innermost, as a tile instruction needs them. Words that overlap keep the layout.
Layout layout_of_words(const Stage& source, const Cut& cut) {
  const int rank = source.tensor.rank();
  const auto axis = static_cast<int>(cut.axis);
  std::vector<Layout::Part> parts = source.layout.parts(rank);
  if (!cut.is_blocks()) return source.layout;
  if (parts.back().axis != axis || (parts.back().block > 1 && parts.back().block % cut.count != 0))
    return source.tensor.shape()[axis].bounds().high <= cut.count ? Layout()
                                                                  : Layout::with_last(rank, axis);
  for (Layout::Part& part : parts) {
    if (part.axis == axis && part.block > 1) part.block /= cut.count;
  }
  return Layout(std::move(parts));
}

bool has_same_bytes(const Stage& words, const Stage& source) {
  const Expr value = words.values().front();
  const std::vector<Expr>* elements = value.operands_of(Op::Pack);
  if (elements == nullptr) return false;
  Index expected =
      words.layout.offset(as_indices(words.axes()), words.tensor.shape()) * std::ssize(*elements);
  return std::ranges::all_of(*elements, [&](const Expr& element) {
    const auto* read = element.as<Load>();
    return read != nullptr && source.layout.offset(read->indices, source.tensor.shape()) ==
                                  std::exchange(expected, expected + 1);
  });
}

}  // namespace

std::optional<WordRead> cut_along(Load read, const Var& depth, const Var& words, int count) {
  const auto moves = [&](const Index& index) { return uses(index, depth); };
  if (std::ranges::count_if(read.indices, moves) != 1) return std::nullopt;
  const auto axis =
      static_cast<size_t>(std::ranges::find_if(read.indices, moves) - read.indices.begin());
  const int64_t dilation = read.indices[axis].coefficient(depth);
  const Index rest = read.indices[axis] - (Index(depth) * dilation);
  if (dilation <= 0 || moves(rest) || rest.has_loads()) return std::nullopt;

  int64_t stride = std::gcd(dilation * count, rest.offset());
  for (const Term& term : rest.terms()) stride = std::gcd(stride, term.coefficient);
  const bool ends_with_sum =
      read.indices[axis] == depth && read.buffer.shape()[axis] == depth.extent();
  read.indices[axis] = floor_div(rest + (Index(words) * (dilation * count)), stride);
  return WordRead{
      {axis, count, stride, dilation, std::min<int64_t>(count, depth.extent().bounds().high)},
      std::move(read),
      ends_with_sum};
}

Buffer WordMaker::words_of(const Buffer& tensor, const Cut& cut, bool is_exact, bool is_stored) {
  const std::tuple key{tensor.id(), cut, is_exact, is_stored};
  if (const auto found = made_.find(key); found != made_.end()) return found->second;
  const Stage source = editor_.stage(tensor);
  const std::string name = tensor.name() + "_words";
  if (source.as<Constant>() != nullptr && cut.is_blocks())
    return made_
        .emplace(key, editor_.add_constant(name, constant_words(source.as<Constant>()->data, cut)))
        .first->second;

  std::vector<Var> axes = source.as<Map>() != nullptr ? source.axes() : make_axes(tensor.shape());
  const Var old = axes[cut.axis];
  axes[cut.axis] = Var(old.name(), ceil_div(old.extent(), cut.stride));
  std::optional<Expr> value;
  if (source.as<Map>() != nullptr && cut.is_blocks() && !is_exact && old.extent() != 1)
    value = on_words(source.values().front(), old, axes[cut.axis], cut, is_stored);
  const bool is_moved = value.has_value();
  if (!is_moved) value = packed(tensor, axes, cut);

  Stage words{.tensor = Buffer(name, value->type(), extents_of(axes)),
              .definition = Map{axes, *value},
              .layout = layout_of_words(source, cut),
              .role = Role::Operand};
  if (source.as<Constant>() != nullptr) words = {words.tensor, words.definition};  // It is folded.
  if (!is_moved && source.as<Constant>() == nullptr &&
      (is_stored || source.as<Input>() != nullptr) && has_same_bytes(words, source))
    words.role = Role::WordView;
  return made_.emplace(key, editor_.add(std::move(words))).first->second;
}

std::optional<Expr> WordMaker::on_words(const Expr& value, const Var& old, const Var& word, Cut cut,
                                        bool is_stored) {
  const auto inside = [&](const Expr& part) { return on_words(part, old, word, cut, is_stored); };
  if (!contains(vars_in(value), old)) return operate(Op::Pack, std::vector(cut.count, value));
  if (const auto* source = value.operands_of(Op::Bitcast)) return inside(source->front());
  if (const auto* read = value.as<Load>()) {
    std::optional<WordRead> source = cut_along(*read, old, word, cut.count);
    if (!source || !source->ends_with_sum) return std::nullopt;
    return load(words_of(read->buffer, source->cut, false, is_stored), source->read.indices);
  }
  const auto* operation = value.as<Operation>();
  const bool pads = operation != nullptr && operation->op == Op::Select &&
                    !contains(vars_in(operation->operands[0]), old);
  if (!pads &&
      (value.operands_of(Op::Xor) == nullptr || operation->operands[1].as<Literal>() == nullptr))
    return std::nullopt;
  std::vector<Expr> operands = operation->operands;
  for (Expr& operand : std::span(operands).last(2)) {
    const std::optional<Expr> changed = inside(operand);
    if (!changed) return std::nullopt;
    operand = *changed;
  }
  return operate(operation->op, std::move(operands));
}

}  // namespace tilewright
