#include "core/id/text.h"

#include "core/layout/scanner.h"

namespace idgen {
namespace {

constexpr std::string_view kAlphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
constexpr int kBitsPerDigit = 5;
constexpr std::uint8_t kNoDigit = UINT8_MAX;
constexpr std::uint8_t kGreatestFirstDigit = 7;  // 63 bits leave it three

constexpr auto kDigitValues = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(kNoDigit);
  const auto define = [&values](char digit, std::size_t value) {
    values[static_cast<unsigned char>(digit)] = static_cast<std::uint8_t>(value);
    values[static_cast<unsigned char>(to_lower(digit))] = static_cast<std::uint8_t>(value);
  };
  for (std::size_t value = 0; value < kAlphabet.size(); ++value) {
    define(kAlphabet[value], value);
  }
  define('O', 0);
  define('I', 1);
  define('L', 1);
  return values;
}();

std::uint8_t value_of(char digit) { return kDigitValues[static_cast<unsigned char>(digit)]; }

}  // namespace

IdText print_id(std::int64_t id) {
  IdText text{};
  auto rest = static_cast<std::uint64_t>(id);
  for (auto digit = text.rbegin(); digit != text.rend(); ++digit) {
    *digit = kAlphabet[rest % kAlphabet.size()];
    rest >>= kBitsPerDigit;
  }
  return text;
}

ParsedId parse_id(std::string_view text) {
  std::uint64_t id = 0;
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    const std::uint8_t value = value_of(text[offset]);
    if (value == kNoDigit) {
      return {.error = IdTextError::kBadCharacter, .bad_offset = offset};
    }
    id = id << kBitsPerDigit | value;
  }
  if (text.size() != kIdTextLength) {
    return {.error = IdTextError::kWrongLength};
  }
  if (value_of(text.front()) > kGreatestFirstDigit) {
    return {.error = IdTextError::kOverflow};
  }
  return {.id = static_cast<std::int64_t>(id)};
}

}  // namespace idgen
