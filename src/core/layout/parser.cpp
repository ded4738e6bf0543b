// Values may hold spaces and commas, so a value runs up to the word before the next "=".
#include <algorithm>
#include <optional>
#include <utility>

#include "core/layout/iso_time.h"
#include "core/layout/presets.h"
#include "core/layout/rules.h"
#include "core/layout/scanner.h"
#include "core/layout/text.h"

namespace idgen {
namespace {

using std::string_view;

// As milliseconds this is in 1973; as seconds, in the year 5138.
constexpr std::int64_t kLeastEpochNumber = 100'000'000'000;

bool is_separator(char c) { return is_space(c) || c == ',' || c == ';'; }

string_view trimmed(string_view text) {
  while (!text.empty() && is_separator(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_separator(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

string_view unquoted(string_view text) {
  if (text.size() >= 2 && text.front() == text.back() &&
      (text.front() == '\'' || text.front() == '"')) {
    text.remove_prefix(1);
    text.remove_suffix(1);
  }
  return text;
}

struct Split {
  string_view before;  // the preset's name, or the previous key's value
  bool has_pair;
  string_view key;
  string_view after;  // what follows the "="
};

Split split_at_next_key(string_view text) {
  const auto equals = text.find('=');
  if (equals == string_view::npos) {
    return {.before = trimmed(text), .has_pair = false, .key = {}, .after = {}};
  }
  auto key_end = equals;
  while (key_end > 0 && is_space(text[key_end - 1])) {
    --key_end;
  }
  auto key_start = key_end;
  while (key_start > 0 && !is_separator(text[key_start - 1])) {
    --key_start;
  }
  return {.before = trimmed({text.data(), key_start}),
          .has_pair = true,
          .key = {text.data() + key_start, key_end - key_start},
          .after = {text.data() + equals + 1, text.size() - equals - 1}};
}

std::optional<std::int64_t> whole_number(string_view text) {
  Scanner scanner{text};
  const auto number = scanner.take_number();
  return scanner.at_end() ? number : std::nullopt;
}

ParseError read_epoch(string_view value, UnixMs& epoch) {
  const auto number = whole_number(value);
  if (number && *number > 0 && *number < kLeastEpochNumber) {
    return ParseError::kEpochInSeconds;
  }
  const auto instant = number ? number : parse_iso_time(value);
  if (!instant) {
    return ParseError::kBadValue;
  }
  epoch = *instant;
  return ParseError::kNone;
}

bool spells_any(string_view text, std::initializer_list<string_view> words) {
  return std::ranges::any_of(words, [text](string_view word) { return spells(text, word); });
}

// Too long a tick is stored as one that find_fault() refuses.
ParseError read_tick(string_view value, std::int16_t& tick_ms) {
  Scanner scanner{value};
  const auto count = scanner.take_number();
  scanner.skip_spaces();
  const bool millis = spells_any(scanner.rest(), {"ms", "msec", "millisecond", "milliseconds"});
  const bool seconds = spells_any(scanner.rest(), {"s", "sec", "second", "seconds"});
  if (!count || !(millis || seconds)) {
    return ParseError::kBadValue;
  }
  const Millis length = std::min(*count, kMaxTickMs + 1) * (seconds ? 1000 : 1);
  tick_ms = static_cast<std::int16_t>(std::min(length, kMaxTickMs + 1));
  return ParseError::kNone;
}

ParseError read_bits(string_view value, std::uint8_t& bits) {
  const auto number = whole_number(value);
  if (!number || *number > UINT8_MAX) {
    return ParseError::kBadValue;
  }
  bits = static_cast<std::uint8_t>(*number);
  return ParseError::kNone;
}

bool lists(string_view value, std::initializer_list<string_view> words) {
  for (const string_view word : words) {
    Scanner scanner{trimmed(value)};
    if (!scanner.take(word) || !(scanner.at_end() || is_separator(scanner.rest().front()))) {
      return false;
    }
    value = scanner.rest();
  }
  return value.empty();
}

ParseError read_order(string_view value, FieldOrder& order) {
  if (lists(value, {"time", "worker", "sequence"})) {
    order = FieldOrder::kTimeWorkerSequence;
  } else if (lists(value, {"time", "sequence", "worker"})) {
    order = FieldOrder::kTimeSequenceWorker;
  } else {
    return ParseError::kBadValue;
  }
  return ParseError::kNone;
}

ParseError read_value(LayoutKey key, string_view value, Layout& layout) {
  switch (key) {
    case LayoutKey::kEpoch:
      return read_epoch(value, layout.epoch);
    case LayoutKey::kTick:
      return read_tick(value, layout.tick_ms);
    case LayoutKey::kTimeBits:
      return read_bits(value, layout.time_bits);
    case LayoutKey::kWorkerBits:
      return read_bits(value, layout.worker_bits);
    case LayoutKey::kSequenceBits:
      return read_bits(value, layout.sequence_bits);
    case LayoutKey::kDatacenterBits:
      return read_bits(value, layout.datacenter_bits);
    case LayoutKey::kOrder:
      return read_order(value, layout.order);
  }
  return ParseError::kUnknownKey;
}

std::optional<LayoutKey> find_key(string_view name) {
  for (std::size_t i = 0; i < kLayoutKeyNames.size(); ++i) {
    if (spells(name, kLayoutKeyNames[i])) {
      return static_cast<LayoutKey>(i);
    }
  }
  return std::nullopt;
}

std::optional<Layout> find_preset(string_view name) {
  for (const Preset& preset : kPresets) {
    if (spells(name, preset.name)) {
      return preset.layout;
    }
  }
  return std::nullopt;
}

ParsedLayout apply_pairs(Layout layout, Split split) {
  std::array<bool, kLayoutKeyNames.size()> given{};
  while (split.has_pair) {
    if (split.key.empty()) {
      return {.error = ParseError::kMissingKey};
    }
    const auto key = find_key(split.key);
    if (!key) {
      return {.error = ParseError::kUnknownKey, .culprit = split.key};
    }
    if (std::exchange(given[static_cast<std::size_t>(*key)], true)) {
      return {.error = ParseError::kRepeatedKey, .key = *key, .culprit = split.key};
    }
    split = split_at_next_key(split.after);
    const ParseError error = read_value(*key, unquoted(split.before), layout);
    if (error != ParseError::kNone) {
      return {.error = error, .key = *key, .culprit = split.before};
    }
  }
  return {.layout = layout,
          .error = is_valid(layout) ? ParseError::kNone : ParseError::kBreaksRule};
}

}  // namespace

ParsedLayout parse_layout(string_view text) {
  if (text.size() > kMaxLayoutTextBytes) {
    return {.error = ParseError::kTooLong};
  }
  if (trimmed(text).empty()) {
    return {.error = ParseError::kEmpty};
  }
  const Split split = split_at_next_key(text);
  const auto preset = split.before.empty() ? Layout{} : find_preset(split.before);
  if (!preset) {
    return {.error = ParseError::kUnknownPreset, .culprit = split.before};
  }
  return apply_pairs(*preset, split);
}

}  // namespace idgen
