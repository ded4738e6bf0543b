// Reads ASCII text from left to right, in any letter case and with no regard to the locale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace idgen {

[[nodiscard]] constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
[[nodiscard]] constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
[[nodiscard]] constexpr char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

// The word is in lower case.
[[nodiscard]] constexpr bool spells(std::string_view text, std::string_view word) {
  return std::ranges::equal(text, word, {}, to_lower);
}

// A take that fails consumes nothing.
class Scanner {
 public:
  static constexpr std::int64_t kHugeNumber = 100'000'000'000'000'000;

  explicit constexpr Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] constexpr bool at_end() const { return rest_.empty(); }
  [[nodiscard]] constexpr bool at_digit() const { return !at_end() && is_digit(rest_.front()); }
  [[nodiscard]] constexpr std::string_view rest() const { return rest_; }

  constexpr void skip_spaces() {
    while (!at_end() && is_space(rest_.front())) {
      rest_.remove_prefix(1);
    }
  }

  // The word is in lower case.
  constexpr bool take(std::string_view word) {
    if (rest_.size() < word.size() || !spells({rest_.data(), word.size()}, word)) {
      return false;
    }
    rest_.remove_prefix(word.size());
    return true;
  }

  // Exactly that many digits, and at most nine.
  [[nodiscard]] constexpr std::optional<int> take_digits(std::size_t count) {
    if (rest_.size() < count || !std::all_of(rest_.begin(), rest_.begin() + count, is_digit)) {
      return std::nullopt;
    }
    Scanner digits{{rest_.data(), count}};
    rest_.remove_prefix(count);
    return digits.take_number();
  }

  // One digit or more. Saturates at kHugeNumber.
  [[nodiscard]] constexpr std::optional<std::int64_t> take_number() {
    if (!at_digit()) {
      return std::nullopt;
    }
    std::int64_t value = 0;
    for (; at_digit(); rest_.remove_prefix(1)) {
      value = std::min(value * 10 + (rest_.front() - '0'), kHugeNumber);
    }
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace idgen
