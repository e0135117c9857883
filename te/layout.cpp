#include "te/layout.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "ir/error.h"
#include "ir/support.h"

namespace tilewright {
namespace {

using Part = Layout::Part;
using Role = Layout::Role;

std::vector<Part> row_major(int rank) {
  std::vector<Part> parts(rank);
  for (int axis = 0; axis < rank; ++axis) parts[axis].axis = axis;
  return parts;
}

bool covers_axis(std::vector<Part> parts) {
  std::ranges::sort(parts, {}, &Part::role);
  if (parts.size() == 1) return parts[0].role == Role::Whole;
  return parts.size() == 2 && parts[0].role == Role::Outer && parts[1].role == Role::Inner &&
         parts[0].block == parts[1].block && parts[0].block > 0;
}

/// A physical offset is a sum of one term per logical axis: table[axis][index].
std::vector<std::vector<int64_t>> offset_table(const Layout& layout, const Shape& shape) {
  std::vector<std::vector<int64_t>> table =
      map_each(shape, [](const Index& extent) { return std::vector<int64_t>(extent.value()); });
  const std::vector<Part> parts = layout.parts(static_cast<int>(shape.size()));
  const Shape physical = layout.physical_shape(shape);
  int64_t stride = 1;
  for (size_t position = parts.size(); position-- > 0;) {
    const auto& [axis, role, block] = parts[position];
    for (int64_t i = 0; i < std::ssize(table[axis]); ++i) {
      table[axis][i] += stride * (role == Role::Inner ? i % block : i / block);
    }
    stride *= physical[position].value();
  }
  std::erase_if(table, [](const auto& offsets) { return offsets.size() == 1; });
  return table;
}

/// Calls `copy(logical, physical)` with both offsets of every element.
template <typename Copy>
void walk(std::span<const std::vector<int64_t>> table, int64_t& logical, int64_t physical,
          const Copy& copy) {
  if (table.empty()) return copy(logical++, physical);
  for (const int64_t offset : table.front()) {
    if (table.size() == 1) {
      copy(logical++, physical + offset);
    } else {
      walk(table.subspan(1), logical, physical + offset, copy);
    }
  }
}

template <int kWidth>
void rearrange_as(const Array& from, Array& to, const Layout& layout, bool is_packing) {
  const std::byte* source = from.data();
  std::byte* target = to.data();
  int64_t next = 0;
  walk(offset_table(layout, (is_packing ? from : to).shape()), next, 0,
       [&](int64_t logical, int64_t physical) {
         std::memcpy(target + ((is_packing ? physical : logical) * kWidth),
                     source + ((is_packing ? logical : physical) * kWidth), kWidth);
       });
}

Array rearrange(const Array& from, std::vector<int64_t> dims, const Layout& layout,
                bool is_packing) {
  if (layout.is_plain()) return from;
  Array to(from.type(), std::move(dims));
  if (to.size() == 0) return to;
  switch (byte_size(from.type())) {
    case 1: rearrange_as<1>(from, to, layout, is_packing); break;
    case 2: rearrange_as<2>(from, to, layout, is_packing); break;
    case 4: rearrange_as<4>(from, to, layout, is_packing); break;
    default: rearrange_as<8>(from, to, layout, is_packing); break;
  }
  return to;
}

}  // namespace

Layout::Layout(std::vector<Part> parts) : parts_(std::move(parts)) {
  std::map<int, std::vector<Part>> by_axis;
  for (const Part& part : parts_) by_axis[part.axis].push_back(part);
  for (int axis = 0; axis < std::ssize(by_axis); ++axis) {
    if (!by_axis.contains(axis) || !covers_axis(by_axis.at(axis))) {
      refuse("a layout must list axis {0} once as '{0}', or as both '{0}/BLOCK' and '{0}%BLOCK'",
             axis);
    }
  }
  if (parts_ == row_major(static_cast<int>(parts_.size()))) parts_.clear();
}

Layout Layout::blocked(int rank, int axis, int64_t block) {
  std::vector<Part> parts = row_major(rank);
  parts.at(axis) = {axis, Role::Outer, block};
  parts.push_back({axis, Role::Inner, block});
  return Layout(std::move(parts));
}

Layout Layout::with_last(int rank, int axis) {
  std::vector<Part> parts = row_major(rank);
  std::rotate(parts.begin() + axis, parts.begin() + axis + 1, parts.end());
  return Layout(std::move(parts));
}

bool Layout::fits(int rank) const {
  return is_plain() || std::ranges::max(parts_, {}, &Part::axis).axis == rank - 1;
}

std::vector<Part> Layout::parts(int rank) const {
  ensure(fits(rank), "a layout of another rank");
  return is_plain() ? row_major(rank) : parts_;
}

int64_t Layout::block_of(int axis) const {
  const auto found = std::ranges::find(parts_, axis, &Part::axis);
  return found == parts_.end() ? 1 : found->block;
}

std::optional<Part> Layout::inner_block() const {
  if (is_plain() || parts_.back().role != Role::Inner) return std::nullopt;
  return parts_.back();
}

std::vector<Index> Layout::physical_indices(const std::vector<Index>& indices) const {
  return map_each(parts(static_cast<int>(indices.size())), [&](const Part& part) {
    const Index& index = indices[part.axis];
    return part.role == Role::Inner ? floor_mod(index, part.block) : floor_div(index, part.block);
  });
}

Shape Layout::physical_shape(const Shape& shape) const {
  return map_each(parts(static_cast<int>(shape.size())), [&](const Part& part) {
    return part.role == Role::Inner ? Index(part.block) : ceil_div(shape[part.axis], part.block);
  });
}

Index Layout::offset(const std::vector<Index>& indices, const Shape& shape) const {
  return ravel(physical_indices(indices), physical_shape(shape));
}

std::string to_string(const Part& part) {
  if (part.role == Role::Whole) return std::to_string(part.axis);
  return fmt::format("{}{}{}", part.axis, part.role == Role::Outer ? '/' : '%', part.block);
}

std::string to_string(const Layout& layout, int rank) {
  return join(map_each(layout.parts(rank), [](const Part& part) { return to_string(part); }));
}

std::string describe(const Layout& layout, int rank) {
  if (layout.is_plain()) return "plain";
  if (rank < 3 || rank > 5) return to_string(layout, rank);
  const std::string_view image = std::string_view("DHW").substr(5 - rank);
  if (layout == Layout::with_last(rank, 1)) return fmt::format("N{}C", image);
  const int64_t block = layout.block_of(1);
  if (block == 1 || layout != Layout::blocked(rank, 1, block)) return to_string(layout, rank);
  return fmt::format("NC{}{}c", image, block);
}

Array pack(const Array& logical, const Layout& layout) {
  return rearrange(logical, constant_dims(layout.physical_shape(logical.shape())), layout, true);
}

Array unpack(const Array& physical, const Layout& layout, const std::vector<int64_t>& dims) {
  return rearrange(physical, dims, layout, false);
}

}  // namespace tilewright
