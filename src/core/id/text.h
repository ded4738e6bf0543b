// An ID as 13 characters of Crockford's base 32, the same as TSID's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace idgen {

inline constexpr std::size_t kIdTextLength = 13;

using IdText = std::array<char, kIdTextLength>;  // no NUL

// The ID is not negative.
[[nodiscard]] IdText print_id(std::int64_t id);

enum class IdTextError : std::uint8_t { kNone, kBadCharacter, kWrongLength, kOverflow };

struct ParsedId {
  std::int64_t id = 0;
  IdTextError error = IdTextError::kNone;
  std::size_t bad_offset = 0;  // of the first bad character; all before it are ASCII
};

// Ignores case, and takes O for 0 and I or L for 1.
[[nodiscard]] ParsedId parse_id(std::string_view text);

}  // namespace idgen
