// Preloaded into a server, this stands in for the kernel's estimate of the clock's error. The file
// that $IDGEN_FAKE_DRIFT names holds it in microseconds, or nothing for an unsynchronized clock.
#include <sys/timex.h>

#include <cstdlib>
#include <fstream>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's name is reserved.
extern "C" int adjtimex(timex* state) noexcept {
  const char* path = std::getenv("IDGEN_FAKE_DRIFT");
  if (path == nullptr || state->modes != 0) {
    std::abort();
  }
  *state = {};
  if (std::ifstream(path) >> state->esterror) {
    return TIME_OK;
  }
  state->status = STA_UNSYNC;
  return TIME_ERROR;
}
