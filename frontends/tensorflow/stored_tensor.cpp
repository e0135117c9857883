#include "frontends/tensorflow/stored_tensor.h"

#include <algorithm>
#include <cstring>

#include "ir/error.h"
#include "te/ops/operands.h"

namespace tilewright::tensorflow {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 32;
/// A few bytes of a file may claim no more memory than this many elements take.
constexpr int64_t kMostRepeated = 1 << 16;

int64_t checked_count(const std::vector<int64_t>& dims) {
  if (std::ssize(dims) > kMaxRank) {
    refuse("the constant has rank {}; the limit is {}", dims.size(), kMaxRank);
  }
  double count = 1;
  for (const int64_t size : dims) {
    if (size < 0) {
      refuse("the constant has the shape {}; sizes are zero or more, so export the graph again",
             ops::list_text(dims));
    }
    count *= static_cast<double>(std::max<int64_t>(size, 1));
  }
  if (count > kMostElements) {
    refuse("the shape {} is too large: a constant holds at most {} elements; check its sizes",
           ops::list_text(dims), kMostElements);
  }
  return element_count({dims.begin(), dims.end()}).value();
}

/// The last element of `bytes` fills what they leave.
Array filled(DType type, std::vector<int64_t> dims, std::string_view bytes) {
  Array array(type, std::move(dims));
  if (bytes.empty()) return array;
  const size_t width = byte_size(type);
  std::memcpy(array.data(), bytes.data(), bytes.size());
  for (size_t at = bytes.size(); at < array.bytes(); at += width) {
    std::memcpy(array.data() + at, array.data() + at - width, width);
  }
  if (type == DType::Bool) {
    for (std::byte& flag : std::span(array.data(), array.bytes())) {
      flag = std::min(flag, std::byte{1});
    }
  }
  return array;
}

}  // namespace

DType StoredType::get() const {
  if (known) return *known;
  refuse("the type {} is not supported; use floats, integers or booleans of 8 to 64 bits", name);
}

Tensor decode(const std::string& name, const StoredTensor& stored) {
  const DType type = stored.type.get();
  const int64_t count = checked_count(stored.dims);
  const int64_t wanted = count * byte_size(type);
  const int64_t found = std::ssize(stored.bytes);
  if (found > wanted || (found < wanted && !stored.is_list)) {
    refuse(
        "the constant holds {} bytes, but {}{} takes {}; the file is damaged, so export it again",
        found, to_string(type), ops::list_text(stored.dims), wanted);
  }
  const int64_t listed = std::max<int64_t>(found / byte_size(type), 1);
  if (count - listed <= kMostRepeated) {
    return constant_tensor(name, filled(type, stored.dims, stored.bytes));
  }
  const Tensor list = constant_tensor(name, filled(type, {listed}, stored.bytes));
  const Shape shape(stored.dims.begin(), stored.dims.end());
  return compute(name, shape,
                 [&](const ops::Point& at) { return list(min(ravel(at, shape), listed - 1)); });
}

}  // namespace tilewright::tensorflow
