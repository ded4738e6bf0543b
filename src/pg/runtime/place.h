// Where this server runs, which is what tells it from a snapshot or any other copy of it.
#pragma once

#include <cstdint>

namespace idgen::pg {

// A hash of the kernel's boot ID and of the data directory's device and inode. Two servers that run
// at once cannot share those, short of a clone of a machine's memory. A restart or a crash of the
// server leaves it alone.
[[nodiscard]] std::uint64_t this_place();

// "host:port", for people.
[[nodiscard]] const char* this_address();

[[nodiscard]] std::uint64_t random_number();

}  // namespace idgen::pg
