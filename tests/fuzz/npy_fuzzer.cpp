// Any bytes are either an array, which survives being written and read again, or get a refusal.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "frontends/npy.h"
#include "ir/error.h"

// NOLINTNEXTLINE(*-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tilewright;
  std::optional<Array> array;
  try {
    array = decode_npy({reinterpret_cast<const char*>(data), size});
  } catch (const UserError&) {
    return 0;
  }
  const Array again = decode_npy(encode_npy(*array));
  ensure(again.type() == array->type() && again.dims() == array->dims() &&
             std::ranges::equal(std::span(again.data(), again.bytes()),
                                std::span(array->data(), array->bytes())),
         "an array changed when it was written and read");
  return 0;
}
