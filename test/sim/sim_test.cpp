// IDGEN_SEED is the first seed, and IDGEN_SCHEDULES the number of schedules in each test.
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <tuple>

#include "sim/world.h"

namespace idgen::sim {
namespace {

std::uint64_t setting(const char* name, std::uint64_t fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread
  return text == nullptr ? fallback : std::stoull(text);
}

std::array<char, 80> how_to_repeat;
std::size_t how_to_repeat_length = 0;

// A failed assertion of the core aborts.
void name_the_seed(int /*signal*/) {
  std::ignore = write(STDERR_FILENO, how_to_repeat.data(), how_to_repeat_length);
}

void run_schedules(Leases leases) {
  std::signal(SIGABRT, name_the_seed);
  const std::uint64_t first = setting("IDGEN_SEED", 1);
  const std::uint64_t count = setting("IDGEN_SCHEDULES", 5000);
  Report total;
  for (std::uint64_t done = 0; done < count; ++done) {
    how_to_repeat_length =
        std::snprintf(how_to_repeat.data(), how_to_repeat.size(),
                      "repeat with IDGEN_SEED=%" PRIu64 " IDGEN_SCHEDULES=1\n", first + done);
    const Report report = run_schedule(leases, first + done);
    ASSERT_TRUE(report.violation.empty()) << report.violation << "; " << how_to_repeat.data();
    total.ids += report.ids;
    total.refusals += report.refusals;
    total.faults += report.faults;
    total.draws.alike += report.draws.alike;
    total.draws.expected += report.draws.expected;
  }
  std::cout << count << " schedules, " << total.faults << " faults, " << total.ids << " IDs, "
            << total.refusals << " refusals\n";
  EXPECT_GT(total.ids, 0);
  EXPECT_LE(static_cast<double>(total.draws.alike), 30 + 1.1 * total.draws.expected)
      << "too many servers drew the same number";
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
