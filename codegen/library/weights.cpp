#include "codegen/library/weights.h"

#include <algorithm>
#include <optional>

#include "codegen/workers.h"
#include "ir/support.h"
#include "runtime/model.h"
#include "te/storage.h"

namespace tilewright {
namespace {

/// The constants that are packed at one time, in parallel, take at most this, unless there is one.
constexpr size_t kBatchBytes = 32 << 20;

}  // namespace

int64_t Weights::add(const Array& values, const Layout& layout) {
  const Index stored = stored_bytes(Buffer("constant", values.type(), values.shape()), layout);
  entries_.push_back({values, layout, bytes_});
  bytes_ = round_up(checked_add(bytes_, stored.value()), TW_ALIGNMENT);
  return entries_.back().offset;
}

void Weights::for_each_packed(const std::function<void(int64_t, std::string_view)>& use) const {
  for (size_t first = 0, end = 0; first < entries_.size(); first = end) {
    size_t batch_bytes = entries_[end++].values.bytes();
    while (end < entries_.size() && batch_bytes + entries_[end].values.bytes() <= kBatchBytes)
      batch_bytes += entries_[end++].values.bytes();

    std::vector<std::optional<Array>> batch(end - first);
    for_each_in_parallel(batch.size(), [&](size_t i) {
      batch[i] = pack(entries_[first + i].values, entries_[first + i].layout);
    });
    for (size_t i = 0; i < batch.size(); ++i)
      use(entries_[first + i].offset,
          {reinterpret_cast<const char*>(batch[i]->data()), batch[i]->bytes()});
  }
}

Array Weights::packed() const {
  Array block(DType::U8, {bytes_});
  for_each_packed([&](int64_t offset, std::string_view bytes) {
    std::ranges::copy(bytes, reinterpret_cast<char*>(block.data()) + offset);
  });
  return block;
}

}  // namespace tilewright
