#include "driver/commands/run.h"

#include <gmock/gmock.h>

namespace tilewright {
namespace {

using testing::ElementsAre;

TEST(OutputFileNames, StayInsideTheFolder) {
  EXPECT_THAT(
      output_file_names({"495", "../up", "/head/Add:0", "-rf", "a.b-c", ""}),
      ElementsAre("495.npy", "_._up.npy", "_head_Add_0.npy", "_rf.npy", "a.b-c.npy", "_.npy"));
  EXPECT_LE(output_file_names({std::string(1000, 'x')})[0].size(), 255);
}

TEST(OutputFileNames, ClashesGetANumberAndSafeNamesKeepTheirs) {
  EXPECT_THAT(output_file_names({"a/b", "a_b", "a_b", "a_b_2"}),
              ElementsAre("a_b_3.npy", "a_b.npy", "a_b_4.npy", "a_b_2.npy"));
}

}  // namespace
}  // namespace tilewright
