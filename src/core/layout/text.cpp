// Values may hold spaces and commas, so a value runs up to the word before the next "=".
#include "core/layout/text.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <optional>
#include <utility>

#include "core/layout/iso_time.h"
#include "core/layout/presets.h"
#include "core/layout/rules.h"
#include "core/layout/scanner.h"

namespace idgen {
namespace {

using std::string_view;

// As milliseconds this is in 1973; as seconds, in the year 5138.
constexpr std::int64_t kLeastEpochNumber = 100'000'000'000;

// What web pages and word processors put between words, in UTF-8: the no-break spaces, those of
// other widths, the line and paragraph separators, and the byte order mark.
constexpr auto kWideSpaces = std::to_array<string_view>(
    {"\u00A0", "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005",
     "\u2006", "\u2007", "\u2008", "\u2009", "\u200A", "\u200B", "\u2028",
     "\u2029", "\u202F", "\u205F", "\u2060", "\u3000", "\uFEFF"});

using TextBuffer = std::array<char, kMaxLayoutTextBytes>;

// Copies the text with a plain space for each byte of any other space, so that offsets stay.
string_view with_plain_spaces(string_view text, TextBuffer& buffer) {
  std::ranges::copy(text, buffer.begin());
  for (std::size_t i = 0; i < text.size(); ++i) {
    const string_view rest{text.data() + i, text.size() - i};
    for (const string_view space : kWideSpaces) {
      if (rest.starts_with(space)) {
        std::fill_n(&buffer[i], space.size(), ' ');
      }
    }
    // The no-break space of the one-byte encodings. In UTF-8 this byte never follows ASCII.
    if (text[i] == '\xA0' && (i == 0 || static_cast<unsigned char>(buffer[i - 1]) < 0x80)) {
      buffer[i] = ' ';
    }
  }
  return {buffer.data(), text.size()};
}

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
  if (number && is_compact_time(value)) {
    return ParseError::kEpochAmbiguous;
  }
  if (number && *number > 0 && *number < kLeastEpochNumber) {
    return ParseError::kEpochInSeconds;
  }
  const auto instant = number ? IsoTime{.time = *number, .exact = true} : parse_iso_time(value);
  if (!instant) {
    return ParseError::kBadValue;
  }
  epoch = instant->time;
  return instant->exact ? ParseError::kNone : ParseError::kEpochTooFine;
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

// What the pairs have said so far.
struct Draft {
  Layout layout;
  std::uint8_t machine_bits = 0;
  std::array<bool, kLayoutKeyNames.size()> keys{};

  bool& given(LayoutKey key) { return keys[static_cast<std::size_t>(key)]; }
};

ParseError read_value(LayoutKey key, string_view value, Draft& draft) {
  Layout& layout = draft.layout;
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
    case LayoutKey::kMachineBits:
      return read_bits(value, draft.machine_bits);
    case LayoutKey::kOrder:
      return read_order(value, layout.order);
  }
  return ParseError::kUnknownKey;
}

ParsedLayout finish(Draft draft) {
  Layout& layout = draft.layout;
  if (draft.given(LayoutKey::kMachineBits)) {
    const int worker_bits = std::min<int>(layout.datacenter_bits + draft.machine_bits, UINT8_MAX);
    if (draft.given(LayoutKey::kWorkerBits) && worker_bits != layout.worker_bits) {
      return {.layout = layout, .error = ParseError::kWorkerBitsDisagree};
    }
    layout.worker_bits = static_cast<std::uint8_t>(worker_bits);
  }
  return {.layout = layout,
          .error = is_valid(layout) ? ParseError::kNone : ParseError::kBreaksRule};
}

ParsedLayout apply_pairs(const Layout& preset, Split split) {
  Draft draft{.layout = preset};
  while (split.has_pair) {
    if (split.key.empty()) {
      return {.error = ParseError::kMissingKey};
    }
    const auto* name = std::ranges::find_if(
        kLayoutKeyNames, [&](string_view known) { return spells(split.key, known); });
    if (name == kLayoutKeyNames.end()) {
      return {.error = ParseError::kUnknownKey, .culprit = split.key};
    }
    const auto key = static_cast<LayoutKey>(name - kLayoutKeyNames.begin());
    if (std::exchange(draft.given(key), true)) {
      return {.error = ParseError::kRepeatedKey, .key = key, .culprit = split.key};
    }
    split = split_at_next_key(split.after);
    const ParseError error = read_value(key, unquoted(split.before), draft);
    if (error != ParseError::kNone) {
      return {.error = error, .key = key, .culprit = split.before};
    }
  }
  return finish(draft);
}

ParsedLayout parse_plain_text(string_view text) {
  if (trimmed(text).empty()) {
    return {.error = ParseError::kEmpty};
  }
  const Split split = split_at_next_key(text);
  const auto* preset = std::ranges::find_if(kPresets, [&](const Preset& known) {
    return spells(split.before.empty() ? "default" : split.before, known.name);
  });
  if (preset == kPresets.end()) {
    return {.error = ParseError::kUnknownPreset, .culprit = split.before};
  }
  return apply_pairs(preset->layout, split);
}

}  // namespace

ParsedLayout parse_layout(string_view text) {
  if (text.size() > kMaxLayoutTextBytes) {
    return {.error = ParseError::kTooLong};
  }
  TextBuffer buffer{};
  ParsedLayout parsed = parse_plain_text(with_plain_spaces(text, buffer));
  // The culprit must not point into the buffer.
  const auto offset = parsed.culprit.empty() ? 0 : parsed.culprit.data() - buffer.data();
  parsed.culprit = {text.data() + offset, parsed.culprit.size()};
  return parsed;
}

PrintedLayout print_layout(const Layout& layout) {
  namespace chrono = std::chrono;
  const chrono::sys_time<chrono::milliseconds> epoch{chrono::milliseconds{layout.epoch}};
  const auto midnight = chrono::floor<chrono::days>(epoch);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss time{epoch - midnight};

  PrintedLayout text{};
  std::snprintf(text.data(), text.size(),
                "epoch=%04d-%02u-%02uT%02d:%02d:%02d.%03dZ tick=%dms time_bits=%d worker_bits=%d "
                "sequence_bits=%d datacenter_bits=%d order=%s",
                int{date.year()}, unsigned{date.month()}, unsigned{date.day()},
                static_cast<int>(time.hours().count()), static_cast<int>(time.minutes().count()),
                static_cast<int>(time.seconds().count()),
                static_cast<int>(time.subseconds().count()), layout.tick_ms, layout.time_bits,
                layout.worker_bits, layout.sequence_bits, layout.datacenter_bits,
                order_text(layout.order));
  return text;
}

}  // namespace idgen
