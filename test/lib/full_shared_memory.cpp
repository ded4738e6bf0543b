// Preloaded into a server, this takes the last of its spare shared memory whenever a backend is
// about to load a library. An overflow of the lock table does that only under some settings.
#include <dlfcn.h>

#include <cstddef>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
extern "C" void* dlopen(const char* path, int flags) noexcept {
  const auto* is_backend = static_cast<const bool*>(dlsym(RTLD_DEFAULT, "IsUnderPostmaster"));
  if (is_backend != nullptr && *is_backend) {
    auto* take = reinterpret_cast<void* (*)(std::size_t)>(dlsym(RTLD_DEFAULT, "ShmemAllocNoError"));
    while (take(1) != nullptr) {
    }
  }
  return reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"))(path, flags);
}
