#include "codegen/team.h"

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "codegen/workers.h"
#include "ir/error.h"

namespace tilewright {
namespace {

using Body = std::function<void(int64_t begin, int64_t end, char* scratch)>;

void launch(Team& team, int64_t count, Body body, int64_t useful_threads = 1000) {
  tw_task* task = [](void* closure, int64_t begin, int64_t end, char* scratch) {
    (*static_cast<Body*>(closure))(begin, end, scratch);
  };
  team.run([&](tw_team& threads) { threads.launch(&threads, task, &body, count, useful_threads); });
}

bool covers_once(int threads, int64_t count) {
  Team team(threads, 0);
  std::vector<std::atomic<int>> visits(count);
  launch(team, count, [&](int64_t begin, int64_t end, char*) {
    for (int64_t i = begin; i < end; ++i) ++visits.at(i);
  });
  return std::ranges::all_of(visits, [](const std::atomic<int>& visit) { return visit == 1; });
}

TEST(Team, RunsEachIterationOnce) {
  for (const int threads : {1, 2, 3, 7}) {
    for (const int64_t count : {0, 1, 2, 6, 7, 8, 97, 10007}) {
      EXPECT_TRUE(covers_once(threads, count)) << threads << " threads, " << count << " iterations";
    }
  }
}

TEST(Team, UsesNoMoreThreadsThanALoopHasWorkFor) {
  Team team(6, 0);
  for (const int64_t useful : {1, 2}) {
    std::mutex mutex;
    std::set<std::thread::id> users;
    const auto note = [&](int64_t, int64_t, char*) {
      std::this_thread::yield();
      const std::scoped_lock lock(mutex);
      users.insert(std::this_thread::get_id());
    };
    launch(team, 10000, note, useful);
    EXPECT_LE(std::ssize(users), useful);
  }
}

TEST(Team, FinishesWhenOpenMpGrantsOneThread) {
  Team outer(2, 0);  // OpenMP does not nest by default.
  std::atomic<int> complete = 0;
  launch(outer, 2, [&](int64_t begin, int64_t end, char*) {
    if (covers_once(5, 101)) complete += static_cast<int>(end - begin);
  });
  EXPECT_EQ(complete, 2);
}

TEST(Team, TakesWorkFromAThreadThatIsStuck) {
  constexpr int64_t kCount = 64;
  Team team(2, 0);
  std::atomic<int64_t> done = 0;
  bool was_helped = false;
  launch(team, kCount, [&](int64_t begin, int64_t end, char*) {
    done += end - begin;
    if (begin != 0) return;
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (done < kCount && std::chrono::steady_clock::now() < limit) std::this_thread::yield();
    was_helped = done == kCount;
  });
  EXPECT_TRUE(was_helped);
}

TEST(Team, GivesEachThreadAlignedScratchOfItsOwn) {
  Team team(4, 100);
  std::mutex mutex;
  std::map<char*, std::set<std::thread::id>> users;
  launch(team, 1000, [&](int64_t, int64_t, char* scratch) {
    const std::scoped_lock lock(mutex);
    users[scratch].insert(std::this_thread::get_id());
  });
  for (const auto& [scratch, threads] : users) {
    EXPECT_EQ(threads.size(), 1);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(scratch) % 64, 0);
    EXPECT_EQ((scratch - users.begin()->first) % 128, 0);
  }
}

TEST(Workers, PassOnTheFailureOfTheFirstJob) {
  const auto job = [](size_t number) {
    if (number == 5) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (number >= 5) refuse("job {}", number);
  };
  EXPECT_THAT([&] { for_each_in_parallel(100, job); },
              testing::ThrowsMessage<UserError>(testing::StrEq("job 5")));
}

}  // namespace
}  // namespace tilewright
