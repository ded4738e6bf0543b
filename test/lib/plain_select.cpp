// Preloaded before libfaketime, whose own select() shows the true time until it returns.
// PostgreSQL 15 starts background workers from a signal handler inside that call, so they would
// never see the faked clock.
#include <dlfcn.h>
#include <sys/select.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" int select(int count, fd_set* readable, fd_set* writable, fd_set* failed,
                      timeval* timeout) {
  static void* const kReal = dlsym(dlopen("libc.so.6", RTLD_LAZY), "select");
  return reinterpret_cast<decltype(&select)>(kReal)(count, readable, writable, failed, timeout);
}
