#include "pg/types/layout_errors.h"

#include <algorithm>
#include <climits>
#include <functional>

#include "core/layout/presets.h"
#include "core/layout/rules.h"
#include "core/layout/scanner.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {
namespace {

constexpr const char* kSyntaxHint =
    "Write a preset's name, key=value pairs, or a preset followed by pairs.";

LayoutRefusal bad_syntax(const char* cause, const char* hint) {
  return {.sqlstate = ERRCODE_INVALID_TEXT_REPRESENTATION, .cause = cause, .hint = hint};
}

LayoutRefusal bad_value(const char* cause, const char* hint) {
  return {.sqlstate = ERRCODE_INVALID_PARAMETER_VALUE, .cause = cause, .hint = hint};
}

const char* c_string(std::string_view text) {
  return text.empty() ? "" : pnstrdup(text.data(), text.size());
}

int edit_distance(std::string_view typed, std::string_view name) {
  std::array<char, kMaxLayoutTextBytes> lower{};
  std::ranges::transform(typed, lower.begin(), to_lower);
  return varstr_levenshtein(lower.data(), static_cast<int>(typed.size()), name.data(),
                            static_cast<int>(name.size()), 1, 1, 1, true);
}

template <typename Choices, typename NameOf>
const char* suggest(std::string_view typed, const Choices& choices, NameOf name_of) {
  std::string_view nearest;
  int least = INT_MAX;
  const char* all = nullptr;
  for (const auto& choice : choices) {
    const std::string_view name = std::invoke(name_of, choice);
    if (const int distance = edit_distance(typed, name); distance < least) {
      least = distance;
      nearest = name;
    }
    all = all == nullptr ? c_string(name) : psprintf("%s, %s", all, c_string(name));
  }
  return psprintf("The nearest is \"%s\". The choices are %s.", c_string(nearest), all);
}

const char* value_hint(LayoutKey key) {
  switch (key) {
    case LayoutKey::kEpoch:
      return "Write an ISO date (2020-06-01), an ISO timestamp (2020-06-01T12:30:00.250+02:00) "
             "or Unix milliseconds.";
    case LayoutKey::kTick:
      return "Write a whole number and a unit, ms or s, such as tick=10ms.";
    case LayoutKey::kOrder:
      return "Write time,worker,sequence or time,sequence,worker.";
    default:
      return "Write a whole number of bits. An ID has 63 in all.";
  }
}

LayoutRefusal explain_fault(const Layout& layout) {
  constexpr const char* kKeptHint = "Keys that are left out keep the preset's values.";
  switch (find_fault(layout)) {
    case LayoutFault::kEpoch:
      return bad_value("epoch must lie in the years 1970 to 9999", value_hint(LayoutKey::kEpoch));
    case LayoutFault::kTick:
      return bad_value(psprintf("tick must be from 1ms to %dms", static_cast<int>(kMaxTickMs)),
                       value_hint(LayoutKey::kTick));
    case LayoutFault::kTimeBits:
      return bad_value("time_bits must be at least 1", "41 bits of 1ms last for 69 years.");
    case LayoutFault::kWorkerBits:
      return bad_value(psprintf("worker_bits must be at most %d", kMaxWorkerBits),
                       "Give the other bits to time_bits or sequence_bits.");
    case LayoutFault::kSequenceBits:
      return bad_value(psprintf("sequence_bits must be at most %d", kMaxSequenceBits),
                       "Give the other bits to time_bits or worker_bits.");
    case LayoutFault::kDatacenterBits:
      return bad_value(psprintf("datacenter_bits=%d does not fit within worker_bits=%d",
                                layout.datacenter_bits, layout.worker_bits),
                       kKeptHint);
    case LayoutFault::kTooManyBits:
      return bad_value(
          psprintf("too many bits: time_bits=%d, worker_bits=%d and sequence_bits=%d make %d, and "
                   "an ID has %d",
                   layout.time_bits, layout.worker_bits, layout.sequence_bits, layout.total_bits(),
                   kIdBits),
          kKeptHint);
    case LayoutFault::kEndsTooLate:
      return bad_value("it would outlast the range of timestamptz", "Lower time_bits.");
    default:
      return bad_value("unknown binary format", "Send the layout as text.");
  }
}

}  // namespace

LayoutRefusal explain_refusal(const ParsedLayout& parsed) {
  const char* culprit = c_string(parsed.culprit);
  const char* key = c_string(kLayoutKeyNames[static_cast<std::size_t>(parsed.key)]);
  switch (parsed.error) {
    case ParseError::kEmpty:
      return bad_syntax("the text is empty", kSyntaxHint);
    case ParseError::kTooLong:
      return bad_syntax(psprintf("the text is longer than %zu bytes", kMaxLayoutTextBytes),
                        kSyntaxHint);
    case ParseError::kUnknownPreset:
      return bad_syntax(psprintf("unknown preset \"%s\"", culprit),
                        suggest(parsed.culprit, kPresets, &Preset::name));
    case ParseError::kMissingKey:
      return bad_syntax("\"=\" has no key before it", kSyntaxHint);
    case ParseError::kUnknownKey:
      return bad_syntax(psprintf("unknown key \"%s\"", culprit),
                        suggest(parsed.culprit, kLayoutKeyNames, std::identity{}));
    case ParseError::kRepeatedKey:
      return bad_syntax(psprintf("key \"%s\" is given twice", key), "Remove one of the two.");
    case ParseError::kBadValue:
      return bad_syntax(psprintf("\"%s\" is not a value for %s", culprit, key),
                        value_hint(parsed.key));
    case ParseError::kEpochInSeconds:
      return bad_value(
          psprintf("epoch %s looks like Unix seconds", culprit),
          "Write Unix milliseconds (three more digits), or a date such as 2020-06-01.");
    default:
      return explain_fault(parsed.layout);
  }
}

}  // namespace idgen::pg
