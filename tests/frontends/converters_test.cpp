#include "frontends/onnx/converters.h"

#include <gtest/gtest.h>

#include "frontends/onnx/flow_call.h"
#include "ir/error.h"
#include "tests/generated_section.h"

namespace tilewright {
namespace {

TEST(OperatorList, NamesExactlyWhatCanBeImported) {
  std::string table = "| Family | Operators |\n|---|---|\n";
  const auto add_row = [&](std::string_view title, const auto& converters) {
    const auto names = map_each(converters, [](const auto& entry) { return entry.first; });
    table += fmt::format("| {} | {} |\n", title, join(names));
  };
  size_t count = 0;
  for (const auto& [title, converters] : onnx::converter_families()) {
    add_row(title, converters);
    count += converters.size();
  }
  add_row("[Control flow and sequences](onnx.md#control-flow)", onnx::flow_converters());
  EXPECT_EQ(count, onnx::all_converters().size()) << "two families hold the same operator";
  expect_generated_section("operators.md", "ONNX operators", table);
}

}  // namespace
}  // namespace tilewright
