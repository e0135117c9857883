// Where a tensor's elements lie in memory.
//
// Expressions always index a tensor by its logical axes, so an operator is written once for every
// layout, and cannot read the padding of a block. Lowering applies the layout; after a loop is
// split by the block, the index algebra cancels the division.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/index.h"
#include "te/array.h"

namespace tilewright {

/// The physical axes, outermost first. NCHW16c is `0, 1/16, 2, 3, 1%16`.
class Layout {
 public:
  enum class Role : uint8_t { Whole, Outer, Inner };

  struct Part {
    int axis = 0;
    Role role = Role::Whole;
    int64_t block = 1;

    bool operator==(const Part&) const = default;
  };

  /// Row-major, at any rank.
  Layout() = default;
  /// Each axis must appear whole, or as its outer and its inner part. Refuses anything else.
  explicit Layout(std::vector<Part> parts);
  /// Row-major, but with `axis` cut into blocks that lie innermost.
  static Layout blocked(int rank, int axis, int64_t block);

  /// Row-major, but with all of `axis` innermost, as in NHWC.
  static Layout with_last(int rank, int axis);

  [[nodiscard]] bool is_plain() const { return parts_.empty(); }
  [[nodiscard]] bool fits(int rank) const;
  [[nodiscard]] std::vector<Part> parts(int rank) const;
  /// The block that `axis` is cut into, or 1.
  [[nodiscard]] int64_t block_of(int axis) const;
  /// The innermost part, if it is the inside of a block.
  [[nodiscard]] std::optional<Part> inner_block() const;

  [[nodiscard]] std::vector<Index> physical_indices(const std::vector<Index>& indices) const;
  [[nodiscard]] Shape physical_shape(const Shape& shape) const;
  /// An element's distance from the start of the tensor, in elements.
  [[nodiscard]] Index offset(const std::vector<Index>& indices, const Shape& shape) const;

  bool operator==(const Layout&) const = default;

 private:
  std::vector<Part> parts_;
};

std::string to_string(const Layout::Part& part);
/// "0, 1/16, 2, 3, 1%16", as a schedule spells it.
std::string to_string(const Layout& layout, int rank);
/// "NCHW16c" or "NHWC" where that notation applies, else "plain" or the spelling above.
std::string describe(const Layout& layout, int rank);

/// Rearranges `logical` into its physical shape. Padding is zero.
Array pack(const Array& logical, const Layout& layout);
Array unpack(const Array& physical, const Layout& layout, const std::vector<int64_t>& dims);

}  // namespace tilewright
