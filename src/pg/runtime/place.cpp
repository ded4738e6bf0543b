#include "pg/runtime/place.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <optional>

#include "pg/runtime/shared_memory.h"

namespace idgen::pg {
namespace {

// Kept, since it may be random.
struct SharedPlace {
  static constexpr const char* kName = "place";

  std::optional<std::uint64_t> place;
};

// Where it is hidden, every start of the server is a new place.
const char* boot_id() {
  std::array<char, 37> id{};
  if (FILE* file = AllocateFile("/proc/sys/kernel/random/boot_id", "r")) {
    id[std::fread(id.data(), 1, id.size() - 1, file)] = '\0';
    FreeFile(file);
  }
  return id[0] != '\0' ? pstrdup(id.data()) : psprintf(UINT64_FORMAT, random_number());
}

std::uint64_t compute_place() {
  struct stat directory {};
  if (stat(DataDir, &directory) != 0) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not tell where the server runs: %m"));
  }
  const char* facts =
      psprintf("%s %llu %llu", boot_id(), static_cast<unsigned long long>(directory.st_dev),
               static_cast<unsigned long long>(directory.st_ino));
  return hash_bytes_extended(reinterpret_cast<const unsigned char*>(facts),
                             static_cast<int>(std::strlen(facts)), 0);
}

}  // namespace

std::uint64_t this_place() {
  if (const auto known = Shared<SharedPlace>::with([](auto& shared) { return shared.place; })) {
    return *known;
  }
  const std::uint64_t computed = compute_place();
  return Shared<SharedPlace>::with(
      [&](SharedPlace& shared) { return shared.place.emplace(shared.place.value_or(computed)); });
}

const char* this_address() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return psprintf("%s:%s", host.data(), GetConfigOption("port", false, false));
}

std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (!pg_strong_random(&number, sizeof(number))) {
    elog(ERROR, "could not generate a random number");
  }
  return number;
}

}  // namespace idgen::pg
