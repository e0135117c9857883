#include "tests/cli/case_checks.h"

#include <gmock/gmock.h>

#include <cmath>

#include "frontends/tensor_file.h"
#include "ir/error.h"

namespace tilewright {

namespace fs = std::filesystem;

std::vector<Array> read_tensors(const fs::path& folder, const std::string& kind) {
  std::vector<Array> tensors;
  const auto next = [&] { return folder / fmt::format("{}_{}.pb", kind, tensors.size()); };
  while (fs::exists(next())) tensors.push_back(read_tensor(next()));
  return tensors;
}

void expect_close(const Array& found, const Array& expected, const nlohmann::json& spec) {
  ASSERT_EQ(found.dims(), expected.dims());
  const bool is_exact = !is_float(expected.type());
  const double relative = is_exact ? 0 : spec.value("rtol", 1e-4);
  const double absolute = is_exact ? 0 : spec.value("atol", 1e-5);
  for (int64_t i = 0; i < found.size(); ++i) {
    const double got = found.at(i).real();
    const double wanted = expected.at(i).real();
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    ASSERT_NEAR(got, wanted, absolute + (relative * std::abs(wanted))) << "element " << i;
  }
}

void expect_mentions(const std::string& message, const nlohmann::json& spec) {
  for (const std::string word : spec.at("mentions")) EXPECT_THAT(message, testing::HasSubstr(word));
}

}  // namespace tilewright
