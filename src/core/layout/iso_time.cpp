#include "core/layout/iso_time.h"

#include <chrono>

#include "core/layout/scanner.h"

namespace idgen {
namespace {

constexpr Millis kSecond = 1000;
constexpr Millis kMinute = 60 * kSecond;
constexpr Millis kHour = 60 * kMinute;
constexpr Millis kDay = 24 * kHour;

std::optional<int> take_two_digits_after(Scanner& scanner, std::string_view mark) {
  return scanner.take(mark) ? scanner.take_digits(2) : std::nullopt;
}

std::optional<UnixMs> take_date(Scanner& scanner) {
  const auto year = scanner.take_digits(4);
  const auto month = take_two_digits_after(scanner, "-");
  const auto day = take_two_digits_after(scanner, "-");
  if (!year || !month || !day) {
    return std::nullopt;
  }
  const auto date = std::chrono::year{*year} / *month / *day;
  if (!date.ok()) {
    return std::nullopt;
  }
  return std::chrono::sys_days{date}.time_since_epoch().count() * kDay;
}

std::optional<Millis> take_fraction(Scanner& scanner) {
  if (!scanner.at_digit()) {
    return std::nullopt;
  }
  Millis fraction = 0;
  for (Millis place = 100; const auto digit = scanner.take_digits(1); place /= 10) {
    fraction += *digit * place;
  }
  return fraction;
}

std::optional<Millis> take_seconds(Scanner& scanner) {
  const auto second = scanner.take_digits(2);
  const auto fraction = scanner.take(".") ? take_fraction(scanner) : 0;
  if (!second || *second > 59 || !fraction) {
    return std::nullopt;
  }
  return *second * kSecond + *fraction;
}

std::optional<Millis> take_time_of_day(Scanner& scanner) {
  if (!scanner.take("t")) {
    if (scanner.at_digit()) {
      return std::nullopt;
    }
    scanner.skip_spaces();
    if (!scanner.at_digit()) {
      return 0;
    }
  }
  const auto hour = scanner.take_digits(2);
  const auto minute = take_two_digits_after(scanner, ":");
  const auto seconds = scanner.take(":") ? take_seconds(scanner) : 0;
  if (!hour || *hour > 23 || !minute || *minute > 59 || !seconds) {
    return std::nullopt;
  }
  return *hour * kHour + *minute * kMinute + *seconds;
}

// "UTC+2" is not read: people and POSIX disagree on its sign.
std::optional<Millis> take_zone_offset(Scanner& scanner) {
  scanner.skip_spaces();
  if (scanner.at_end() || scanner.take("z") || scanner.take("utc") || scanner.take("gmt")) {
    return 0;
  }
  const bool west = scanner.take("-");
  if (!west && !scanner.take("+")) {
    return std::nullopt;
  }
  const auto hours = scanner.take_digits(2);
  const auto minutes = scanner.take(":") || scanner.at_digit() ? scanner.take_digits(2) : 0;
  if (!hours || *hours > 15 || !minutes || *minutes > 59) {
    return std::nullopt;
  }
  const Millis offset = *hours * kHour + *minutes * kMinute;
  return west ? -offset : offset;
}

// The text is a time, so its only "." begins the fraction.
bool has_finer_digits(std::string_view text) {
  text.remove_prefix(std::min(text.find('.'), text.size()));
  Scanner fraction{text};
  return fraction.take(".") && fraction.take_digits(3) && fraction.take_number().value_or(0) != 0;
}

}  // namespace

std::optional<IsoTime> parse_iso_time(std::string_view text) {
  Scanner scanner{text};
  const auto date = take_date(scanner);
  const auto time_of_day = take_time_of_day(scanner);
  const auto offset = take_zone_offset(scanner);
  if (!date || !time_of_day || !offset || !scanner.at_end()) {
    return std::nullopt;
  }
  return IsoTime{.time = *date + *time_of_day - *offset, .exact = !has_finer_digits(text)};
}

bool is_compact_time(std::string_view digits) {
  Scanner scanner{digits};
  const int year = scanner.take_digits(4).value_or(0);
  const int month = scanner.take_digits(2).value_or(0);
  const int day = scanner.take_digits(2).value_or(0);
  for (const int limit : {24, 60, 60}) {
    if (!scanner.at_end() && scanner.take_digits(2).value_or(limit) >= limit) {
      return false;
    }
  }
  return year >= 1970 && year <= 2099 && (std::chrono::year{year} / month / day).ok() &&
         (scanner.at_end() || scanner.rest().size() == 3);
}

}  // namespace idgen
