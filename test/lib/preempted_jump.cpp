// Preloaded into a server, this sets the wall clock a day ahead once the data directory has a file
// "jump". Each process is then held up the first time that it compares the two clocks.
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>
#include <utility>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static clockid_t previous = CLOCK_REALTIME;
  static bool held_up = false;
  const bool comparing = std::exchange(previous, clock) == CLOCK_MONOTONIC;
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_REALTIME && access("jump", F_OK) == 0) {
    time->tv_sec += 86'400;
    if (comparing && !std::exchange(held_up, true)) {
      usleep(15'000);
    }
  }
  return result;
}
