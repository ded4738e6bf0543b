// IDGEN_SEED is the first seed, and IDGEN_SCHEDULES the number of schedules in each test.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <string>

#include "sim/world.h"

namespace idgen::sim {
namespace {

std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread
  return text == nullptr ? fallback : std::stoull(text);
}

void run_schedules(Leases leases) {
  const std::uint64_t first = setting("IDGEN_SEED", 1);
  const std::uint64_t count = setting("IDGEN_SCHEDULES", 5000);
  Report total;
  for (std::uint64_t done = 0; done < count; ++done) {
    const Report report = run_schedule(leases, first + done);
    ASSERT_TRUE(report.violation.empty())
        << report.violation << "; repeat with IDGEN_SEED=" << first + done << " IDGEN_SCHEDULES=1";
    total.ids += report.ids;
    total.refusals += report.refusals;
    total.faults += report.faults;
  }
  std::cout << count << " schedules, " << total.faults << " faults, " << total.ids << " IDs, "
            << total.refusals << " refusals\n";
  EXPECT_GT(total.ids, 0);
}

TEST(Simulation, LocalLeases) { run_schedules(Leases::kLocal); }

TEST(Simulation, SharedRegistry) { run_schedules(Leases::kRegistry); }

TEST(Simulation, MovingOnAndOffTheRegistry) { run_schedules(Leases::kEither); }

TEST(Simulation, TheSeedDecidesTheSchedule) {
  EXPECT_EQ(run_schedule(Leases::kEither, 1), run_schedule(Leases::kEither, 1));
  EXPECT_NE(run_schedule(Leases::kEither, 1), run_schedule(Leases::kEither, 2));
}

}  // namespace
}  // namespace idgen::sim
