// snowflake_to_text() and snowflake_from_text().
#include <string_view>

#include "core/id/text.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {
namespace {

const char* quoted_start(std::string_view text) {
  constexpr int kLongestQuote = 40;
  const int size = static_cast<int>(text.size());
  const int shown = pg_mbcliplen(text.data(), size, kLongestQuote);
  return psprintf("\"%.*s%s\"", shown, text.data(), shown < size ? "..." : "");
}

[[noreturn]] void raise_bad_text(std::string_view text, const ParsedId& parsed) {
  if (parsed.error == IdTextError::kOverflow) {
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("snowflake text %s is out of range", quoted_start(text)),
            errdetail("The greatest is \"7ZZZZZZZZZZZZ\"."));
  }
  ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
          errmsg("invalid snowflake text %s", quoted_start(text)),
          parsed.error == IdTextError::kBadCharacter
              ? errdetail("Character %zu is not a digit or an ASCII letter other than U.",
                          parsed.bad_offset + 1)
              : errdetail("Its length is %zu, and must be %zu.", text.size(), kIdTextLength));
}

}  // namespace

IDGEN_SQL_FUNCTION(snowflake_to_text) {
  const int64 id = PG_GETARG_INT64(0);
  if (id < 0) {
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("snowflake ID %lld is negative", static_cast<long long>(id)));
  }
  const IdText digits = print_id(id);
  PG_RETURN_TEXT_P(cstring_to_text_with_len(digits.data(), digits.size()));
}

IDGEN_SQL_FUNCTION(snowflake_from_text) {
  const text* argument = PG_GETARG_TEXT_PP(0);
  const std::string_view digits{VARDATA_ANY(argument), VARSIZE_ANY_EXHDR(argument)};
  const ParsedId parsed = parse_id(digits);
  if (parsed.error != IdTextError::kNone) {
    raise_bad_text(digits, parsed);
  }
  PG_RETURN_INT64(parsed.id);
}

}  // namespace idgen::pg
