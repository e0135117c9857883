#include "codegen/llvm/vector_memory.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "ir/support.h"

namespace tilewright {
namespace {

using llvm::Value;

/// Neighbouring elements in memory, and the lanes that belong to them.
struct Window {
  int64_t first;
  /// For each element, a lane that uses it, or kNoLane.
  std::vector<int> lanes;
};

constexpr int kNoLane = -1;

class Accessor {
 public:
  Accessor(Builder& builder, const VectorAccess& access)
      : builder_(builder),
        access_(access),
        width_(static_cast<int>(
            llvm::cast<llvm::FixedVectorType>(access.mask->getType())->getNumElements())),
        alignment_(access.element->getScalarSizeInBits() / 8),
        windows_(find_windows()) {}

  Value* load() {
    Value* result = llvm::Constant::getNullValue(vector_type(width_));
    if (!can_use_windows()) {
      return builder_.CreateMaskedGather(result->getType(), pointers(), alignment_, access_.mask,
                                         result);
    }
    for (const Window& window : windows_) {
      Value* elements = load(window);
      const bool is_whole = windows_.size() == 1 && is_in_order(window);
      result = is_whole ? elements : place_lanes(result, elements, window);
    }
    // What a stack holds beyond the mask often looks like denormals, on which arithmetic is slow.
    const bool may_be_stale = access_.is_private && !access_.position && !has_known_mask() &&
                              access_.element->isFloatingPointTy();
    if (!may_be_stale) return result;
    return builder_.CreateSelect(access_.mask, result,
                                 llvm::Constant::getNullValue(result->getType()));
  }

  void store(Value* value) {
    if (!can_use_windows() || (!has_known_mask() && windows_.size() > kMostMaskedWindows)) {
      builder_.CreateMaskedScatter(value, pointers(), alignment_, access_.mask);
      return;
    }
    for (const Window& window : windows_) {
      Value* elements =
          is_in_order(window) ? value : builder_.CreateShuffleVector(value, window.lanes);
      Value* mask = mask_of(window);
      // LLVM 22 merges a narrowing conversion with a masked store, or with a select between a load
      // and a store. If the mask then has one lane, it stores the wide value over the neighbours.
      const bool may_narrow = alignment_ < 4 || llvm::isa<llvm::TruncInst>(elements);
      const auto runs = may_narrow || !access_.has_masks ? runs_of(window, mask) : std::nullopt;
      if (is_full(mask)) {
        builder_.CreateAlignedStore(elements, start_of(window), alignment_);
      } else if (access_.is_private && is_inside(window) && !(may_narrow && access_.has_masks)) {
        Value* old = builder_.CreateAlignedLoad(elements->getType(), start_of(window), alignment_);
        builder_.CreateAlignedStore(builder_.CreateSelect(mask, elements, old), start_of(window),
                                    alignment_);
      } else if (runs) {
        for (const auto& [first, count] : *runs) {
          builder_.CreateAlignedStore(
              builder_.CreateShuffleVector(elements, llvm::createSequentialMask(first, count, 0)),
              start_of(window, first), alignment_);
        }
      } else {
        builder_.CreateMaskedStore(elements, start_of(window), alignment_, mask);
      }
    }
  }

 private:
  static constexpr size_t kMostMaskedWindows = 4;

  [[nodiscard]] llvm::Type* vector_type(size_t width) const {
    return llvm::FixedVectorType::get(access_.element, width);
  }

  [[nodiscard]] bool has_known_mask() const { return llvm::isa<llvm::Constant>(access_.mask); }

  [[nodiscard]] bool may_count(int lane) const {
    const auto* known = llvm::dyn_cast<llvm::Constant>(access_.mask);
    return known == nullptr || !known->getAggregateElement(lane)->isNullValue();
  }

  [[nodiscard]] bool is_dense() const {
    return std::ranges::adjacent_find(access_.offsets, [](int64_t a, int64_t b) {
             return b != a + 1;
           }) == access_.offsets.end();
  }

  [[nodiscard]] std::vector<Window> find_windows() const {
    std::vector<int> order(access_.offsets.size());
    std::iota(order.begin(), order.end(), 0);
    if (!order.empty() && is_dense()) return {{access_.offsets.front(), order}};
    std::erase_if(order, [&](int lane) { return !may_count(lane); });
    std::ranges::sort(order, {}, [&](int lane) { return std::pair(access_.offsets[lane], lane); });
    std::vector<Window> windows;
    for (const int lane : order) {
      const int64_t offset = access_.offsets[lane];
      if (windows.empty() || offset - windows.back().first >= width_) windows.push_back({offset});
      const auto position = static_cast<size_t>(offset - windows.back().first);
      windows.back().lanes.resize(std::bit_ceil(position + 1), kNoLane);
      windows.back().lanes[position] = lane;
    }
    for (Window& window : windows) align(window);
    return windows;
  }

  /// Moves a window of a private buffer back onto the vector that holds it. Accesses that overlap
  /// only in part would keep the buffer from becoming registers.
  void align(Window& window) const {
    if (!access_.position) return;
    const auto size = std::ssize(window.lanes);
    const int64_t excess = floor_mod(*access_.position + window.first, size);
    const auto is_used = [](int lane) { return lane != kNoLane; };
    if (std::any_of(window.lanes.end() - excess, window.lanes.end(), is_used)) return;
    window.first -= excess;
    std::ranges::rotate(window.lanes, window.lanes.end() - excess);
  }

  /// A mask that is decided at run time can guard a window only if no two lanes share an element.
  [[nodiscard]] bool can_use_windows() const {
    if (access_.varying_offsets != nullptr) return false;
    if (has_known_mask()) return true;
    int64_t lanes = 0;
    for (const Window& window : windows_) {
      lanes += std::ssize(window.lanes) - std::ranges::count(window.lanes, kNoLane);
    }
    const auto is_safe = [&](const Window& window) { return is_inside(window); };
    return (lanes == width_ && windows_.size() <= kMostMaskedWindows) ||
           std::ranges::all_of(windows_, is_safe);
  }

  [[nodiscard]] bool is_inside(const Window& window) const {
    return access_.is_inside(window.first, window.first + std::ssize(window.lanes) - 1);
  }

  [[nodiscard]] bool is_in_order(const Window& window) const {
    return std::ssize(window.lanes) == width_ && is_dense();
  }

  Value* start_of(const Window& window, int position = 0) {
    return builder_.CreateConstGEP1_64(access_.element, access_.base, window.first + position);
  }

  struct Run {
    int first;
    int count;
  };

  /// The whole vectors that cover a mask, if that is known.
  static std::optional<std::vector<Run>> runs_of(const Window& window, Value* mask) {
    const auto* known = llvm::dyn_cast<llvm::Constant>(mask);
    if (known == nullptr) return std::nullopt;
    const auto counts = [&](int i) {
      return i < std::ssize(window.lanes) && !known->getAggregateElement(i)->isNullValue();
    };
    std::vector<Run> runs;
    for (int first = 0; first < std::ssize(window.lanes);) {
      unsigned length = 0;
      while (counts(first + static_cast<int>(length))) ++length;
      if (length > 0) runs.push_back({first, static_cast<int>(std::bit_floor(length))});
      first += length > 0 ? runs.back().count : 1;
    }
    return runs;
  }

  Value* mask_of(const Window& window) {
    std::vector<int> picks = window.lanes;
    std::ranges::replace(picks, kNoLane, width_);
    return builder_.CreateShuffleVector(
        access_.mask, llvm::Constant::getNullValue(access_.mask->getType()), picks);
  }

  Value* pointers() {
    Value* offsets = access_.varying_offsets;
    if (offsets == nullptr) {
      const std::vector<uint64_t> known(access_.offsets.begin(), access_.offsets.end());
      offsets = llvm::ConstantDataVector::get(builder_.getContext(), known);
    }
    return builder_.CreateGEP(access_.element, access_.base, offsets);
  }

  /// Where LLVM 22 works out that a register's worth of lanes is off, it may load them all the
  /// same.
  Value* made_opaque(Value* mask) {
    llvm::Type* word = builder_.getInt32Ty();
    llvm::CallInst* zero = builder_.CreateCall(
        llvm::InlineAsm::get(llvm::FunctionType::get(word, {word}, false), "", "=r,0", false),
        {builder_.getInt32(0)});
    zero->setDoesNotAccessMemory();
    zero->setDoesNotThrow();
    zero->addFnAttr(llvm::Attribute::WillReturn);
    const auto lanes = llvm::cast<llvm::FixedVectorType>(mask->getType())->getNumElements();
    return builder_.CreateXor(mask, builder_.CreateIsNeg(builder_.CreateVectorSplat(lanes, zero)));
  }

  Value* load(const Window& window) {
    llvm::Type* type = vector_type(window.lanes.size());
    Value* mask = mask_of(window);
    if (is_full(mask) || is_inside(window)) {
      return builder_.CreateAlignedLoad(type, start_of(window), alignment_);
    }
    if (const auto runs = access_.has_masks ? std::nullopt : runs_of(window, mask)) {
      Value* result = llvm::Constant::getNullValue(type);
      for (const auto& [first, count] : *runs) {
        Value* part =
            builder_.CreateAlignedLoad(vector_type(count), start_of(window, first), alignment_);
        const int size = static_cast<int>(window.lanes.size());
        auto merge = llvm::createSequentialMask(0, size, 0);
        std::iota(merge.begin() + first, merge.begin() + first + count, size);
        part =
            builder_.CreateShuffleVector(part, llvm::createSequentialMask(0, count, size - count));
        result = builder_.CreateShuffleVector(result, part, merge);
      }
      return result;
    }
    if (access_.masks_are_vectors && !llvm::isa<llvm::Constant>(mask)) mask = made_opaque(mask);
    return builder_.CreateMaskedLoad(type, start_of(window), alignment_, mask,
                                     llvm::Constant::getNullValue(type));
  }

  /// `result` with the lanes that lie in `window` taken from its `elements`.
  Value* place_lanes(Value* result, Value* elements, const Window& window) {
    std::vector<int> spread(width_, kNoLane);
    std::vector<int> merge(width_);
    for (int lane = 0; lane < width_; ++lane) {
      const int64_t position = access_.offsets[lane] - window.first;
      const bool is_here =
          position >= 0 && position < std::ssize(window.lanes) && window.lanes[position] != kNoLane;
      if (is_here) spread[lane] = static_cast<int>(position);
      merge[lane] = is_here ? width_ + lane : lane;
    }
    return builder_.CreateShuffleVector(result, builder_.CreateShuffleVector(elements, spread),
                                        merge);
  }

  Builder& builder_;
  const VectorAccess& access_;
  int width_;
  llvm::Align alignment_;
  std::vector<Window> windows_;
};

/// As many vectors again, which hold lane 0 of all the `parts`, then lane 1 of all, and so on.
std::vector<Value*> interleave(Builder& builder, const std::vector<Value*>& parts, int width) {
  const auto count = static_cast<int>(parts.size());
  if (count == 1) return parts;
  std::vector<Value*> vectors;
  const auto cut = [&](Value* first, Value* second, int ways) {
    const auto order = llvm::createInterleaveMask(width, ways);
    for (int i = 0; i < ways; ++i)
      vectors.push_back(builder.CreateShuffleVector(
          first, second, llvm::ArrayRef(order).slice(static_cast<size_t>(i) * width, width)));
  };
  if (count % 2 != 0) {
    Value* all = llvm::concatenateVectors(builder, parts);
    cut(all, all, count);
    return vectors;
  }
  std::array<std::vector<Value*>, 2> halves;
  for (int i = 0; i < count; ++i) halves.at(i % 2).push_back(parts[i]);
  for (std::vector<Value*>& half : halves) half = interleave(builder, half, width);
  for (int i = 0; i < count / 2; ++i) cut(halves[0][i], halves[1][i], 2);
  return vectors;
}

}  // namespace

Value* emit_load(Builder& builder, const VectorAccess& access) {
  return Accessor(builder, access).load();
}

void emit_store(Builder& builder, const VectorAccess& access, Value* value) {
  Accessor(builder, access).store(value);
}

void emit_interleaved_store(Builder& builder, const VectorAccess& first,
                            const std::vector<Value*>& parts) {
  const auto width = static_cast<int>(first.offsets.size());
  const auto count = static_cast<int>(parts.size());
  if (count % 2 != 0 && is_full(first.mask) && !first.is_private) {
    // LLVM knows good shuffles for this form.
    Value* all = builder.CreateShuffleVector(llvm::concatenateVectors(builder, parts),
                                             llvm::createInterleaveMask(width, count));
    builder.CreateAlignedStore(all, first.base,
                               llvm::Align(first.element->getScalarSizeInBits() / 8));
    return;
  }
  const std::vector<Value*> vectors = interleave(builder, parts, width);
  for (int i = 0; i < count; ++i) {
    VectorAccess access = first;
    std::iota(access.offsets.begin(), access.offsets.end(), i * width);
    access.mask = builder.CreateShuffleVector(
        first.mask,
        map_each(access.offsets, [&](int64_t offset) { return static_cast<int>(offset / count); }));
    emit_store(builder, access, vectors[i]);
  }
}

bool is_full(Value* mask) {
  const auto* known = llvm::dyn_cast<llvm::Constant>(mask);
  return known != nullptr && known->isAllOnesValue();
}

bool is_empty(Value* mask) {
  const auto* known = llvm::dyn_cast<llvm::Constant>(mask);
  return known != nullptr && known->isNullValue();
}

}  // namespace tilewright
