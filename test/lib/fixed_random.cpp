// Preloaded into servers, this gives them all the same random numbers, as two resumed copies of one
// virtual machine have.
#include <cstring>

// NOLINTNEXTLINE(readability-identifier-naming): OpenSSL's name.
extern "C" int RAND_bytes(unsigned char* bytes, int count) {
  std::memset(bytes, 7, count);
  return 1;
}
