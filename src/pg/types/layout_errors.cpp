#include "pg/types/layout_errors.h"

#include <algorithm>
#include <climits>
#include <functional>
#include <span>

#include "core/generator/step.h"
#include "core/layout/presets.h"
#include "core/layout/rules.h"
#include "core/layout/scanner.h"
#include "pg/base/clock.h"

namespace idgen::pg {
namespace {

constexpr const char* kSyntaxHint =
    "Write a preset's name, key=value pairs, or a preset followed by pairs.";

LayoutError bad_syntax(const char* cause, const char* hint) {
  return {.sqlstate = ERRCODE_INVALID_TEXT_REPRESENTATION, .cause = cause, .hint = hint};
}

LayoutError bad_value(const char* cause, const char* hint) {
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

struct Synonym {
  std::string_view word;
  std::string_view name;
};

// What other generators call the keys. These are only suggested, since some of the words mean
// different fields to different generators.
constexpr auto kKeySynonyms = std::to_array<Synonym>({
    {"node_bits", "worker_bits"},
    {"node_id_bits", "worker_bits"},
    {"shard_bits", "worker_bits"},
    {"instance_bits", "worker_bits"},
    {"server_bits", "worker_bits"},
    {"generator_bits", "worker_bits"},
    {"process_bits", "machine_bits"},
    {"dc_bits", "datacenter_bits"},
    {"region_bits", "datacenter_bits"},
    {"seq_bits", "sequence_bits"},
    {"step_bits", "sequence_bits"},
    {"counter_bits", "sequence_bits"},
    {"increment_bits", "sequence_bits"},
    {"timestamp_bits", "time_bits"},
    {"start_time", "epoch"},
    {"time_unit", "tick"},
});

template <typename Choices, typename NameOf>
const char* suggest(std::string_view typed, const Choices& choices, NameOf name_of,
                    std::span<const Synonym> synonyms = {}) {
  std::string_view nearest;
  int least = INT_MAX;
  const auto consider = [&](const Synonym& candidate) {
    if (const int distance = edit_distance(typed, candidate.word); distance < least) {
      least = distance;
      nearest = candidate.name;
    }
  };
  const char* all = nullptr;
  for (const auto& choice : choices) {
    const std::string_view name = std::invoke(name_of, choice);
    consider({.word = name, .name = name});
    all = all == nullptr ? c_string(name) : psprintf("%s, %s", all, c_string(name));
  }
  std::ranges::for_each(synonyms, consider);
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

LayoutError describe_fault(const Layout& layout) {
  switch (find_fault(layout)) {
    case LayoutFault::kEpoch:
      return bad_value("epoch must lie in the years 1970 to 9999", value_hint(LayoutKey::kEpoch));
    case LayoutFault::kTick:
      return bad_value(psprintf("tick must be from 1ms to %dms", static_cast<int>(kMaxTickMs)),
                       value_hint(LayoutKey::kTick));
    case LayoutFault::kTimeBits:
      return bad_value("time_bits must be at least 1", "41 bits of 1ms last for 69 years.");
    case LayoutFault::kWorkerBits:
      return bad_value(psprintf("worker_bits must be at most %d", kMaxReadableWorkerBits),
                       "Give the other bits to time_bits or sequence_bits.");
    case LayoutFault::kSequenceBits:
      return bad_value(psprintf("sequence_bits must be at most %d", kMaxSequenceBits),
                       "Give the other bits to time_bits or worker_bits.");
    case LayoutFault::kDatacenterBits:
      return bad_value(psprintf("datacenter_bits=%d does not fit within worker_bits=%d",
                                layout.datacenter_bits, layout.worker_bits),
                       "worker_bits includes datacenter_bits. Write machine_bits for the rest.");
    case LayoutFault::kTooManyBits:
      return bad_value(
          psprintf("too many bits: time_bits=%d, worker_bits=%d and sequence_bits=%d make %d, and "
                   "an ID has %d",
                   layout.time_bits, layout.worker_bits, layout.sequence_bits, layout.total_bits(),
                   kIdBits),
          "Keys that are left out keep the preset's values.");
    case LayoutFault::kEndsTooLate:
      return bad_value("it would outlast the range of timestamptz", "Lower time_bits.");
    default:
      return bad_value("unknown binary format", "Send the layout as text.");
  }
}

}  // namespace

LayoutError describe_error(const ParsedLayout& parsed) {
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
                        suggest(parsed.culprit, kLayoutKeyNames, std::identity{}, kKeySynonyms));
    case ParseError::kRepeatedKey:
      return bad_syntax(psprintf("key \"%s\" is given twice", key), "Remove one of the two.");
    case ParseError::kBadValue:
      return bad_syntax(psprintf("\"%s\" is not a value for %s", culprit, key),
                        value_hint(parsed.key));
    case ParseError::kEpochInSeconds:
      return bad_value(
          psprintf("epoch %s looks like Unix seconds", culprit),
          "Write Unix milliseconds (three more digits), or a date such as 2020-06-01.");
    case ParseError::kEpochAmbiguous:
      return bad_value(psprintf("epoch %s is ambiguous: it may be a date or a Unix time", culprit),
                       "Write it with separators, such as 2020-06-01 or 2020-06-01T12:30.");
    case ParseError::kEpochTooFine:
      return bad_syntax(psprintf("the fraction of epoch %s is finer than a millisecond", culprit),
                        "Write at most three digits after the decimal point.");
    case ParseError::kWorkerBitsDisagree:
      return bad_value(psprintf("worker_bits=%d is not the sum of datacenter_bits and machine_bits",
                                parsed.layout.worker_bits),
                       "Leave out worker_bits or machine_bits.");
    default:
      return describe_fault(parsed.layout);
  }
}

Result<> check_layout_life(const Layout& layout, UnixMs now) {
  if (now < layout.epoch) {
    return Error{ErrorCode::kClockBeforeEpoch,
                 psprintf("The layout begins at %s, and the clock shows %s.",
                          time_text(layout.epoch), time_text(now))};
  }
  if (now >= issuing_end(layout)) {
    return Error{ErrorCode::kLayoutEnded,
                 psprintf("The layout ended at %s, and the clock shows %s.",
                          time_text(issuing_end(layout)), time_text(now))};
  }
  return {};
}

bool ends_within_a_year(const Layout& layout, UnixMs now) {
  return layout.end() - now < Millis{365} * 86'400'000;
}

void check_can_generate(const Layout& layout) {
  if (!can_generate(layout)) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("layout can read IDs, but not make them"),
            errdetail("It has worker_bits=%d, and making IDs allows %d.", layout.worker_bits,
                      kMaxWorkerBits),
            errhint("To continue its IDs, move the other worker bits to sequence_bits."));
  }
}

void warn_if_miscopied(const Layout& layout) {
  if (seems_to_omit_datacenter(layout)) {
    ereport(WARNING,
            errmsg("layout has %d bits, and may have been meant with worker_bits=%d",
                   layout.total_bits(), layout.worker_bits + layout.datacenter_bits),
            errdetail("Here worker_bits includes datacenter_bits. New IDs would sort below those "
                      "of a generator that counts the two apart."),
            errhint("For such a generator, write datacenter_bits=%d machine_bits=%d.",
                    layout.datacenter_bits, layout.worker_bits));
  }
}

}  // namespace idgen::pg
