#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "core/generator/step.h"

namespace idgen {
namespace {

constexpr Layout kLayout{.epoch = 0, .time_bits = 30, .worker_bits = 2, .sequence_bits = 4};
constexpr Permit kPermit{.worker = 3, .from = 0, .until = kLayout.end()};
constexpr int kThreads = 8;
constexpr std::size_t kIdsEach = 100'000;

struct SharedSpace {
  std::atomic<Counter> counter{0};
  std::atomic<UnixNs> clock{0};
  std::atomic<int> false_alarms{0};

  // Each reading moves the clock on, so slowly that ticks fill up.
  UnixNs read_clock() { return clock.fetch_add(kNsPerMs / 20); }

  void draw(std::int64_t batch, std::vector<std::int64_t>& ids) {
    TickCache cache;
    while (ids.size() < kIdsEach) {
      Counter seen = counter.load();
      const UnixNs now = read_clock();
      Step step{.verdict = Verdict::kIssue, .position = seen, .count = 1};
      if (!cache.admits(seen, now, 0)) {
        step = plan_step(kLayout, kPermit, seen, now / kNsPerMs, batch);
        false_alarms += step.verdict == Verdict::kClockBehind ? 1 : 0;
        if (step.verdict != Verdict::kIssue) {
          continue;
        }
        cache = TickCache(kLayout, kPermit.worker, step.position, 0);
      }
      if (counter.compare_exchange_strong(seen, step.position + step.count)) {
        for (std::int64_t i = 0; i < step.count; ++i) {
          ids.push_back(cache.id_at(step.position + i));
        }
      }
    }
  }
};

TEST(Threads, ShareACounterWithNoRepeatAndNoFalseAlarm) {
  SharedSpace space;
  std::vector<std::vector<std::int64_t>> drawn(kThreads);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] { space.draw(1 + (i % 3 * 2), drawn[i]); });
    }
  }

  std::vector<std::int64_t> all;
  for (const auto& ids : drawn) {
    EXPECT_TRUE(std::adjacent_find(ids.begin(), ids.end(), std::greater_equal{}) == ids.end());
    all.insert(all.end(), ids.begin(), ids.end());
  }
  std::sort(all.begin(), all.end());
  ASSERT_GE(all.size(), kThreads * kIdsEach);
  EXPECT_TRUE(std::adjacent_find(all.begin(), all.end()) == all.end());
  EXPECT_LE(kLayout.decode(all.back()).tick, space.clock / kNsPerMs);
  EXPECT_EQ(space.false_alarms, 0);
}

}  // namespace
}  // namespace idgen
