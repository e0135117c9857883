// Any bytes are either a TensorFlow graph, binary or text, or get a refusal.
#include <cstdint>
#include <string_view>

#include "frontends/tensorflow/importer.h"
#include "ir/error.h"
#include "ir/large_stack.h"

// NOLINTNEXTLINE(*-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tilewright;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  // With no new thread, this one's stack has to do: that is faster, and tests the limits on depth.
  run_on_large_stacks(0, [&] {
    try {
      const tensorflow::GraphFile file = tensorflow::parse_graph("fuzzed.pb", bytes);
      tensorflow::summarize(file);
      tensorflow::import_model(file);
    } catch (const UserError& error) {
      ensure(!std::string_view(error.what()).empty(), "a refusal gives a reason");
    }
  });
  return 0;
}
