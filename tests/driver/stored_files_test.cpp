// Tuning records of format 2, as the release that wrote them left them.
#include <gmock/gmock.h>

#include "autotune/database/maintenance.h"
#include "codegen/llvm/targets.h"
#include "driver/compile/build_model.h"
#include "frontends/onnx/importer.h"

namespace tilewright {
namespace {

constexpr const char* kRecords = TILEWRIGHT_SOURCE_DIR "/tests/data/stored/tuning-format-2.jsonl";

void expect_all_from_records(ModelOptions options) {
  options.database = kRecords;
  const Target target = resolve_target("x86-64-v3", 2);
  const BuildSummary built = build_model(plan_model(options, target), target, options).summary;
  EXPECT_GT(built.kernels, 0);
  EXPECT_EQ(built.kernels_without_record, 0);
  EXPECT_THAT(built.warnings, testing::IsEmpty());
}

TEST(StoredRecords, OpenWhole) {
  const DatabaseListing listing = list_database(kRecords);
  EXPECT_EQ(listing.unread_lines, 0);
  EXPECT_EQ(listing.superseded_lines, 18);
}

TEST(StoredRecords, ApplyToAKernelFile) {
  expect_all_from_records({.model = TILEWRIGHT_SOURCE_DIR "/tests/data/stored/paths.te"});
}

TEST(StoredRecords, ApplyToEveryKernelOfATunedPlan) {
  onnx::ModelFile file =
      onnx::read_model_file(TILEWRIGHT_SOURCE_DIR "/bench/models/squeezenet1_1.onnx");
  uint64_t seed = 0;
  for (onnx::StoredTensor& weights : file.graph.initializers) {
    if (!weights.bytes.empty()) continue;
    const Array values = random_array(DType::F32, weights.dims, ++seed);
    weights.bytes.assign(reinterpret_cast<const char*>(values.data()), values.bytes());
  }
  expect_all_from_records(
      {.definition = std::make_shared<Model>(Model{onnx::import_model(file, {})})});
}

}  // namespace
}  // namespace tilewright
