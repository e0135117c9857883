// The caller's own memory as a dense, row-major tensor. A view neither copies nor owns it.
#pragma once

#include <concepts>
#include <cstdint>
#include <ranges>
#include <type_traits>
#include <vector>

#include "te/array.h"

namespace tilewright {

template <typename Element>
  requires(std::integral<Element> || std::same_as<Element, float> || std::same_as<Element, double>)
constexpr DType dtype_of() {
  using enum DType;
  constexpr size_t kBytes = sizeof(Element);
  if (std::same_as<Element, bool>) return Bool;
  if (std::floating_point<Element>) return kBytes == 4 ? F32 : F64;
  constexpr bool kIsSigned = std::is_signed_v<Element>;
  if (kBytes == 1) return kIsSigned ? I8 : U8;
  if (kBytes == 2) return kIsSigned ? I16 : U16;
  if (kBytes == 4) return kIsSigned ? I32 : U32;
  return kIsSigned ? I64 : U64;
}

/// Refuses `dims` unless they make `count` elements.
void check_element_count(size_t count, const std::vector<int64_t>& dims);

/// `Memory` is `const void` for an input, and `void` for an output.
template <typename Memory>
class View {
 public:
  /// For types that C++ lacks, such as f16, and for callers that learn the type at run time.
  View(DType type, Memory* data, std::vector<int64_t> dims)
      : type_(type), data_(data), dims_(std::move(dims)) {}

  template <typename Element>
    requires std::convertible_to<Element*, Memory*>
  View(Element* data, std::vector<int64_t> dims)
      : View(dtype_of<std::remove_const_t<Element>>(), data, std::move(dims)) {}

  /// A container or a span, whose length is checked.
  template <std::ranges::contiguous_range Range>
    requires(!std::is_array_v<std::remove_reference_t<Range>>)
  View(Range&& elements, std::vector<int64_t> dims)
      : View(std::ranges::data(elements), std::move(dims)) {
    check_element_count(std::ranges::size(elements), dims_);
  }

  View(std::conditional_t<std::is_const_v<Memory>, const Array&, Array&> array)
      : View(array.type(), array.data(), array.dims()) {}

  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] Memory* data() const { return data_; }
  [[nodiscard]] const std::vector<int64_t>& dims() const { return dims_; }

 private:
  DType type_;
  Memory* data_;
  std::vector<int64_t> dims_;
};

using InputView = View<const void>;
using OutputView = View<void>;

}  // namespace tilewright
