// Any bytes are either an ONNX model or get a refusal.
#include <cstdint>
#include <string_view>

#include "frontends/onnx/importer.h"
#include "ir/error.h"
#include "ir/large_stack.h"

// NOLINTNEXTLINE(*-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tilewright;
  // External data can come only from here, so no finding depends on the machine's other files.
  constexpr std::string_view kFolder = TILEWRIGHT_SOURCE_DIR "/tests/data/fuzz/onnx";
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  // With no new thread, this one's stack has to do: that is faster, and tests the limits on depth.
  run_on_large_stacks(0, [&] {
    try {
      const onnx::ModelFile file = onnx::parse_model_file(bytes, kFolder);
      onnx::summarize(file, {});
      onnx::import_model(file, {});
    } catch (const UserError& error) {
      ensure(!std::string_view(error.what()).empty(), "a refusal gives a reason");
    }
  });
  return 0;
}
