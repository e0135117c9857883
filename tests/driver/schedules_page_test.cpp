// Keeps the loop nests in docs/schedules.md true. TILEWRIGHT_UPDATE_DOCS=1 rewrites them.
//
// A block marked `te` is a kernel file. The `loops after` block below it shows its nest, and the
// `loops before` block the nest without the lines that end in "# new".

#include <gmock/gmock.h>

#include "driver/tilewright.h"
#include "tests/driver/scratch_folder.h"

namespace tilewright {
namespace {

std::string nest_in(const std::string& kernel_file, const std::string& target) {
  const ScratchFolder folder;
  folder.write("example.te", kernel_file);
  std::istringstream listing(Pipeline::load(folder.path("example.te")).loops({.target = target}));
  std::string nest;
  for (std::string line; std::getline(listing, line);) {
    if (line.starts_with("  ")) nest += line.substr(2) + "\n";  // The rest is headings.
  }
  return nest;
}

std::string regenerated(const std::string& page, const std::string& target) {
  std::istringstream lines(page);
  std::string result;
  std::string before;
  std::string after;
  for (std::string line; std::getline(lines, line);) {
    result += line + "\n";
    const std::string fence = line;
    if (fence == "```te") {
      before = after = "";
      while (std::getline(lines, line) && line != "```") {
        after += line + "\n";
        if (!line.ends_with("# new")) before += line + "\n";
      }
      result += after + "```\n";
    } else if (fence.starts_with("```loops")) {
      while (line != "```" && lines) std::getline(lines, line);
      result += nest_in(fence.ends_with("before") ? before : after, target) + "```\n";
    }
  }
  return result;
}

void check_page(const std::string& name, const std::string& target) {
  const std::filesystem::path file = TILEWRIGHT_SOURCE_DIR "/docs/" + name;
  const std::string page = read_whole(file);
  ASSERT_THAT(page, testing::HasSubstr("```loops after"));
  const std::string fresh = regenerated(page, target);
  if (std::getenv("TILEWRIGHT_UPDATE_DOCS") != nullptr) {
    std::ofstream(file) << fresh;
  } else {
    EXPECT_EQ(page, fresh) << "TILEWRIGHT_UPDATE_DOCS=1 makes this test rewrite the page";
  }
}

TEST(SchedulesPage, ShowsTheNestsThatItsExamplesGive) { check_page("schedules.md", "x86-64-v3"); }
TEST(CudaPage, ShowsTheNestThatItsExampleGives) { check_page("cuda.md", "cuda:sm_80"); }

}  // namespace
}  // namespace tilewright
