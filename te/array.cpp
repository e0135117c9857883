#include "te/array.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "ir/error.h"
#include "ir/printer.h"
#include "ir/support.h"

namespace tilewright {

Array::Array(DType type, std::vector<int64_t> dims) : type_(type), dims_(std::move(dims)) {
  if (std::ranges::any_of(dims_, [](int64_t extent) { return extent < 0; })) {
    refuse("a tensor cannot have the shape {}: sizes are zero or more", to_string(shape()));
  }
  size_ = element_count(shape()).value();
  // calloc leaves large blocks to the kernel's zero pages, but only aligns to 16 bytes.
  constexpr int64_t kAlignment = 64;
  auto space = static_cast<size_t>(checked_add(checked_mul(size_, byte_size(type)), kAlignment));
  const std::shared_ptr<void> block(std::calloc(space, 1), std::free);
  void* start = block.get();
  if (start == nullptr) {
    refuse("there is not enough memory for a {} tensor", describe_type(type, shape()));
  }
  data_ = {block, static_cast<std::byte*>(std::align(kAlignment, bytes(), start, space))};
}

Array Array::of_reals(DType type, std::vector<int64_t> dims, const std::vector<double>& values) {
  Array array(type, std::move(dims));
  ensure(std::ssize(values) == array.size(), "one value per element");
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_real(type, values[i]));
  return array;
}

Array Array::of_integers(DType type, std::vector<int64_t> dims,
                         const std::vector<int64_t>& values) {
  Array array(type, std::move(dims));
  ensure(std::ssize(values) == array.size(), "one value per element");
  for (int64_t i = 0; i < array.size(); ++i) array.set(i, Scalar::from_integer(type, values[i]));
  return array;
}

Scalar Array::at(int64_t position) const {
  ensure(position >= 0 && position < size_, "a read outside an array");
  return Scalar::read(type_, data() + (position * byte_size(type_)));
}

void Array::set(int64_t position, const Scalar& value) {
  ensure(position >= 0 && position < size_, "a write outside an array");
  value.cast(type_).write(data() + (position * byte_size(type_)));
}

std::vector<double> Array::reals() const {
  std::vector<double> values(size_);
  for (int64_t i = 0; i < size_; ++i) values[i] = at(i).real();
  return values;
}

std::vector<int64_t> Array::integers() const {
  std::vector<int64_t> values(size_);
  for (int64_t i = 0; i < size_; ++i) values[i] = at(i).integer();
  return values;
}

Array Array::reshaped(std::vector<int64_t> dims) const {
  Array view = *this;
  view.dims_ = std::move(dims);
  ensure(element_count(view.shape()) == size_, "a reshape keeps the element count");
  return view;
}

std::vector<int64_t> constant_dims(const Shape& shape) {
  return map_each(shape, [](const Index& extent) { return extent.value(); });
}

bool is_static(const Shape& shape) { return std::ranges::all_of(shape, &Index::is_constant); }

Array random_array(DType type, std::vector<int64_t> dims, uint64_t seed, int64_t integer_limit) {
  Array array(type, std::move(dims));
  const auto limit = static_cast<uint64_t>(type == DType::Bool ? 2 : integer_limit);
  const int width = byte_size(type);
  for (int64_t i = 0; i < array.size(); ++i) {
    const uint64_t bits = mix_hash(mix_hash(seed, i), seed) >> 40U;  // 24 bits: exact in an f32.
    const Scalar value = is_float(type)
                             ? Scalar::from_real(type, (static_cast<double>(bits) * 0x1p-23) - 1)
                             : Scalar::from_bits(type, bits % limit);
    value.write(array.data() + (i * width));
  }
  return array;
}

}  // namespace tilewright
