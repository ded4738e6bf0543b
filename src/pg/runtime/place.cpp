#include "pg/runtime/place.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>

#include "pg/runtime/shared_memory.h"

namespace idgen::pg {
namespace {

// Kept, since the host can be renamed while the server runs.
struct SharedPlace {
  static constexpr const char* kName = "place";

  Place place = kNoPlace;
};

// Empty in many containers.
const char* machine_id() {
  std::array<char, 33> id{};
  if (FILE* file = AllocateFile("/etc/machine-id", "r")) {
    id[std::fread(id.data(), 1, id.size() - 1, file)] = '\0';
    FreeFile(file);
  }
  return pstrdup(id.data());
}

// The inode tells apart copies that containers mount at one path. The device's number and the
// network's addresses are left out, since they can change with each start.
Place compute_place() {
  std::array<char, 256> host{};
  struct stat directory {};
  if (gethostname(host.data(), host.size() - 1) != 0 || stat(DataDir, &directory) != 0) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not tell where the server runs: %m"));
  }
  const char* facts = psprintf("%s\n%s\n%s\n%s\n%llu", host.data(), machine_id(),
                               GetConfigOption("port", false, false), DataDir,
                               static_cast<unsigned long long>(directory.st_ino));
  const std::uint64_t hash = hash_bytes_extended(reinterpret_cast<const unsigned char*>(facts),
                                                 static_cast<int>(std::strlen(facts)), 0);
  return std::max<Place>(hash >> (64 - kPlaceBits), 1);
}

}  // namespace

Place this_place() {
  if (const Place known = Shared<SharedPlace>::with([](auto& shared) { return shared.place; })) {
    return known;
  }
  const Place computed = compute_place();
  return Shared<SharedPlace>::with([&](SharedPlace& shared) {
    return shared.place = shared.place != kNoPlace ? shared.place : computed;
  });
}

}  // namespace idgen::pg
