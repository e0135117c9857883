// A dense, row-major block of values in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ir/dtype.h"
#include "ir/index.h"
#include "ir/scalar.h"

namespace tilewright {

/// Copies share their elements, so fill an array before handing it on.
class Array {
 public:
  /// Zero-filled and aligned to a cache line. Refuses a size that cannot be allocated.
  Array(DType type, std::vector<int64_t> dims);

  static Array of_reals(DType type, std::vector<int64_t> dims, const std::vector<double>& values);
  static Array of_integers(DType type, std::vector<int64_t> dims,
                           const std::vector<int64_t>& values);

  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] const std::vector<int64_t>& dims() const { return dims_; }
  [[nodiscard]] Shape shape() const { return {dims_.begin(), dims_.end()}; }
  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] size_t bytes() const { return static_cast<size_t>(size_) * byte_size(type_); }

  [[nodiscard]] std::byte* data() { return data_.get(); }
  [[nodiscard]] const std::byte* data() const { return data_.get(); }

  [[nodiscard]] Scalar at(int64_t position) const;
  void set(int64_t position, const Scalar& value);

  [[nodiscard]] std::vector<double> reals() const;
  [[nodiscard]] std::vector<int64_t> integers() const;

  /// The same elements under other dimensions.
  [[nodiscard]] Array reshaped(std::vector<int64_t> dims) const;

 private:
  DType type_;
  std::vector<int64_t> dims_;
  int64_t size_ = 1;
  std::shared_ptr<std::byte> data_;
};

/// The dimensions of a shape that has no symbols.
std::vector<int64_t> constant_dims(const Shape& shape);
bool is_static(const Shape& shape);

/// Reproducible test data: floats in [-1, 1), booleans, and integers in [0, `integer_limit`).
Array random_array(DType type, std::vector<int64_t> dims, uint64_t seed, int64_t integer_limit = 2);

}  // namespace tilewright
