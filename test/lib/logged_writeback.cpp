// Preloaded into a server, this logs which process asks the kernel to write out which whole file.
// Like a busy disk, it keeps the caller waiting: once in each pass over a process's files.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved.
extern "C" int sync_file_range(int file, off64_t /*offset*/, off64_t bytes, unsigned flags) {
  if (file == 0) {
    usleep(25000);
  }
  std::array<char, 32> link{};
  std::array<char, 1024> path{};
  std::array<char, 1100> line{};
  snprintf(link.data(), link.size(), "/proc/self/fd/%d", file);
  if (bytes != 0 || flags != SYNC_FILE_RANGE_WRITE ||
      readlink(link.data(), path.data(), path.size() - 1) < 0) {
    return 0;
  }
  const int size = snprintf(line.data(), line.size(), "writeback %d %s\n", getpid(), path.data());
  return write(STDERR_FILENO, line.data(), size) < 0 ? -1 : 0;
}
