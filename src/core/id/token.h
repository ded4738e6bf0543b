// A token's text: its kind, "_", and one cipher block as 26 digits of lower-case Crockford base 32.
// Tokens are in URLs and in other people's databases, so the format must not change.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace idgen {

inline constexpr std::size_t kMaxKindLength = 32;
inline constexpr std::size_t kTokenDigits = 26;

using TokenBlock = std::array<std::uint8_t, 16>;

// A lower-case ASCII letter, and then such letters, digits or underscores.
[[nodiscard]] bool is_token_kind(std::string_view kind);

[[nodiscard]] constexpr std::size_t token_length(std::string_view kind) {
  return kind.size() + 1 + kTokenDigits;
}

// Fills the text, whose size is token_length(kind).
void print_token(std::string_view kind, const TokenBlock& block, std::span<char> text);

// Takes only what print_token() gives, so that no token has a second spelling.
[[nodiscard]] std::optional<TokenBlock> parse_token(std::string_view kind, std::string_view text);

}  // namespace idgen
