// Preloaded into a server, this makes each WAL flush last as many milliseconds as the file
// "flush_ms" in the data directory says.
#include <unistd.h>

#include <fstream>

extern "C" int fdatasync(int /*file*/) {
  unsigned milliseconds = 0;
  std::ifstream("flush_ms") >> milliseconds;
  usleep(milliseconds * 1000);
  return 0;
}
