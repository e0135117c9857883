#include "runtime/quota.h"

#include <gmock/gmock.h>

#include <map>

#include "tests/driver/scratch_folder.h"

namespace tilewright {
namespace {

class Quotas : public testing::Test, protected ScratchFolder {
 protected:
  int cores(const std::string& membership, const std::map<std::string, std::string>& files) {
    std::filesystem::remove_all(path("mount"));
    write("cgroup", membership);
    for (const auto& [name, text] : files) {
      create_directories(path("mount/" + name).parent_path());
      write("mount/" + name, text);
    }
    return tw_cores_in_quota(path("cgroup").c_str(), path("mount").c_str(), 16);
  }
};

TEST_F(Quotas, TakeTheSmallestOnTheWayUp) {
  EXPECT_EQ(cores("0::/a/b\n", {{"a/b/cpu.max", "max 100000\n"}, {"a/cpu.max", "350000 100000\n"}}),
            3);
  EXPECT_EQ(cores("0::/a/b\n", {{"a/b/cpu.max", "200000 100000\n"}, {"cpu.max", "400000 50000\n"}}),
            2);
  EXPECT_EQ(cores("0::/\n", {{"cpu.max", "20000 100000\n"}}), 1);
  EXPECT_EQ(cores("0::/\n", {{"cpu.max", "9900000 100000\n"}}), 16);
}

TEST_F(Quotas, OfVersionOneAreFoundInsideAContainer) {
  const std::string membership = "4:cpuset:/other\n3:cpu,cpuacct:/docker/abc\n0::/\n";
  EXPECT_EQ(cores(membership, {{"cpu/cpu.cfs_quota_us", "400000\n"},
                               {"cpu/cpu.cfs_period_us", "100000\n"},
                               {"cpu/other/cpu.cfs_quota_us", "100000\n"},
                               {"cpu/other/cpu.cfs_period_us", "100000\n"}}),
            4);
  EXPECT_EQ(
      cores(membership, {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
      16);
}

TEST_F(Quotas, ThatCannotBeReadLimitNothing) {
  EXPECT_EQ(cores("", {}), 16);
  EXPECT_EQ(cores("nonsense\n:/\n0::/" + std::string(3000, 'x') + "\n", {{"cpu.max", "5 0"}}), 16);
}

}  // namespace
}  // namespace tilewright
