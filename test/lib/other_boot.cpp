// Preloaded into a server, this has it read the kernel's boot ID from the file boot_id in its data
// directory. Without that file, the boot ID is hidden.
#include <dlfcn.h>

#include <cstring>

extern "C" void* fopen(const char* path, const char* mode) {
  static const auto real = reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"));
  return real(std::strcmp(path, "/proc/sys/kernel/random/boot_id") == 0 ? "boot_id" : path, mode);
}
