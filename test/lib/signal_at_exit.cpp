// Preloaded into a server, this sends each background worker of idgen a SIGTERM while it exits, as
// a shutdown at the wrong moment does.
#include <dlfcn.h>

#include <csignal>
#include <cstdio>
#include <cstring>

namespace {

[[gnu::destructor]] void signal_worker() {
  // A BackgroundWorker begins with its name.
  const auto* entry = static_cast<const char* const*>(dlsym(RTLD_DEFAULT, "MyBgworkerEntry"));
  if (entry != nullptr && *entry != nullptr && std::strncmp(*entry, "idgen", 5) == 0) {
    std::raise(SIGTERM);
    std::fprintf(stderr, "%s outlived the signal\n", *entry);
  }
}

}  // namespace
