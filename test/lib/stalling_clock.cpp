// Preloaded into a server, this holds a process up now and then, just after it has read the wall
// clock: the worst moment for it to be preempted.
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static unsigned reads = 0;
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_REALTIME && ++reads % 16 == 0) {
    usleep(2000);
  }
  return result;
}
