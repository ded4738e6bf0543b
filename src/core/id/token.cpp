#include "core/id/token.h"

#include <algorithm>
#include <bit>

#include "core/layout/scanner.h"

namespace idgen {
namespace {

constexpr std::string_view kAlphabet = "0123456789abcdefghjkmnpqrstvwxyz";
constexpr int kBitsPerDigit = 5;

// The block is one big-endian number. Its 26 digits are two runs of 12, with 60 bits each, below a
// run of 2 for the block's first byte.
constexpr std::size_t kRunDigits = 12;
constexpr int kRunBits = kRunDigits * kBitsPerDigit;
constexpr int kSpareBits = 64 - kRunBits;

using Halves = std::array<std::uint64_t, 2>;

// A character that is no digit has all bits set, so it spoils its whole run.
constexpr auto kDigitValues = [] {
  std::array<std::int8_t, 256> values{};
  values.fill(-1);
  for (std::size_t value = 0; value < kAlphabet.size(); ++value) {
    values[static_cast<unsigned char>(kAlphabet[value])] = static_cast<std::int8_t>(value);
  }
  return values;
}();

std::uint64_t big_endian(std::uint64_t value) {
  return std::endian::native == std::endian::big ? value : __builtin_bswap64(value);
}

// The loops are unrolled because a token must cost less than nextval().
template <std::size_t Digits>
void print_run(std::uint64_t value, char* text) {
#pragma GCC unroll 12
  for (std::size_t i = 0; i < Digits; ++i) {
    text[i] = kAlphabet[(value >> (Digits - 1 - i) * kBitsPerDigit) % kAlphabet.size()];
  }
}

// Negative if a character is no digit.
template <std::size_t Digits>
std::int64_t parse_run(const char* text) {
  std::int64_t value = 0;
#pragma GCC unroll 12
  for (std::size_t i = 0; i < Digits; ++i) {
    value = value << kBitsPerDigit | kDigitValues[static_cast<unsigned char>(text[i])];
  }
  return value;
}

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

}  // namespace

bool is_token_kind(std::string_view kind) {
  return !kind.empty() && kind.size() <= kMaxKindLength && is_lower(kind.front()) &&
         std::ranges::all_of(kind, [](char c) { return is_lower(c) || is_digit(c) || c == '_'; });
}

void print_token(std::string_view kind, const TokenBlock& block, std::span<char> text) {
  const auto halves = std::bit_cast<Halves>(block);
  const std::uint64_t high = big_endian(halves[0]);
  const std::uint64_t low = big_endian(halves[1]);
  char* digits = std::ranges::copy(kind, text.data()).out;
  *digits++ = '_';
  print_run<2>(block.front(), digits);
  print_run<kRunDigits>(high << kSpareBits | low >> kRunBits, digits + 2);
  print_run<kRunDigits>(low, digits + 2 + kRunDigits);
}

std::optional<TokenBlock> parse_token(std::string_view kind, std::string_view text) {
  if (text.size() != token_length(kind) || !text.starts_with(kind) || text[kind.size()] != '_') {
    return std::nullopt;
  }
  const char* digits = text.data() + kind.size() + 1;
  const std::int64_t top = parse_run<2>(digits);
  const std::int64_t middle = parse_run<kRunDigits>(digits + 2);
  const std::int64_t bottom = parse_run<kRunDigits>(digits + 2 + kRunDigits);
  if (top < 0 || top > UINT8_MAX || middle < 0 || bottom < 0) {
    return std::nullopt;
  }
  return std::bit_cast<TokenBlock>(
      Halves{big_endian(top << (kRunBits - kSpareBits) | middle >> kSpareBits),
             big_endian(middle << kRunBits | bottom)});
}

}  // namespace idgen
