#include "core/id/text.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cctype>
#include <string>

#include "unit/any_layout.h"

namespace idgen::test {
namespace {

std::string text_of(std::int64_t id) { return {print_id(id).data(), kIdTextLength}; }

RC_GTEST_PROP(IdText, ReadsBack, ()) {
  const std::int64_t id = any_between(0, INT64_MAX);
  const ParsedId parsed = parse_id(text_of(id));
  RC_ASSERT(parsed.error == IdTextError::kNone);
  RC_ASSERT(parsed.id == id);
}

RC_GTEST_PROP(IdText, SortsAsTheIdsDo, ()) {
  const std::int64_t first = any_between(0, INT64_MAX);
  // The two share a prefix of any length.
  const std::int64_t second = first ^ (any_between(0, INT64_MAX) >> any_between(0, kIdBits));
  RC_ASSERT((text_of(first) < text_of(second)) == (first < second));
}

TEST(IdText, UsesCrockfordsDigits) {
  std::string digits;
  for (int value = 0; value < 32; ++value) {
    digits += text_of(value).back();
  }
  EXPECT_EQ(digits, "0123456789ABCDEFGHJKMNPQRSTVWXYZ");
}

TEST(IdText, TakesDigitsAndLettersButUAndNothingElse) {
  for (int byte = 0; byte < 256; ++byte) {
    const ParsedId parsed = parse_id(std::string(12, '0') + static_cast<char>(byte));
    const bool allowed = std::isalnum(byte) != 0 && std::tolower(byte) != 'u';
    EXPECT_EQ(parsed.error, allowed ? IdTextError::kNone : IdTextError::kBadCharacter) << byte;
  }
  EXPECT_EQ(text_of(parse_id("OoIiLlabcxyz0").id), "001111ABCXYZ0");
}

TEST(IdText, RefusesOtherLengthsAndOverflow) {
  EXPECT_EQ(parse_id("").error, IdTextError::kWrongLength);
  EXPECT_EQ(parse_id("000000000000").error, IdTextError::kWrongLength);
  EXPECT_EQ(parse_id("00000000000000").error, IdTextError::kWrongLength);
  EXPECT_EQ(parse_id("8000000000000").error, IdTextError::kOverflow);
  EXPECT_EQ(parse_id("G000000000000").error, IdTextError::kOverflow);  // wraps to 0 in 64 bits
}

}  // namespace
}  // namespace idgen::test
