// Any bytes are either a model or get a refusal that names the file.
#include <cstdint>
#include <string_view>

#include "frontends/te/importer.h"
#include "ir/large_stack.h"

// NOLINTNEXTLINE(*-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tilewright;
  constexpr std::string_view kPath = TILEWRIGHT_SOURCE_DIR "/tests/data/fuzz/te/fuzzed.te";
  constexpr int kDiscard = -1;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  // `load` must stay among the seeds, or a finding would depend on the machine's other files.
  for (const std::string_view way_out : {"..", "\"/", "'/"}) {
    if (bytes.find(way_out) != std::string_view::npos) return kDiscard;
  }
  // With no new thread, this one's stack has to do: that is faster, and tests the limits on depth.
  run_on_large_stacks(0, [&] {
    try {
      te::summarize(te::Source(kPath, bytes));
    } catch (const UserError& error) {
      ensure(std::string_view(error.what()).starts_with(kPath), error.what());
    }
  });
  return 0;
}
