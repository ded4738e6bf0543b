#include "core/layout/text.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cctype>
#include <string>
#include <vector>

#include "unit/any_layout.h"

namespace idgen::test {
namespace {

std::string printed(const Layout& layout) { return print_layout(layout).data(); }

std::string cleaned(const std::string& text) {
  const ParsedLayout parsed = parse_layout(text);
  return parsed.error == ParseError::kNone ? printed(parsed.layout) : "refused: " + text;
}

void expect_error(ParseError error, const std::string& prefix,
                  std::initializer_list<const char*> texts) {
  for (const char* text : texts) {
    EXPECT_EQ(parse_layout(prefix + text).error, error) << prefix << text;
  }
}

// Dumps hold such text: it must go on meaning this.
TEST(LayoutText, ThePrintedFormIsFixed) {
  const Layout layout{.epoch = 1'582'981'509'007,
                      .tick_ms = 250,
                      .time_bits = 33,
                      .worker_bits = 7,
                      .sequence_bits = 19,
                      .datacenter_bits = 2,
                      .order = FieldOrder::kTimeSequenceWorker};
  const std::string text =
      "epoch=2020-02-29T13:05:09.007Z tick=250ms time_bits=33 worker_bits=7 sequence_bits=19 "
      "datacenter_bits=2 order=time,sequence,worker";
  EXPECT_EQ(printed(layout), text);
  EXPECT_EQ(parse_layout(text).layout, layout);
}

RC_GTEST_PROP(LayoutText, ThePrintedFormReadsBack, ()) {
  const Layout layout = any_layout();
  const ParsedLayout parsed = parse_layout(printed(layout));
  RC_ASSERT(parsed.error == ParseError::kNone);
  RC_ASSERT(parsed.layout == layout);
}

RC_GTEST_PROP(LayoutText, CaseSpacingAndKeyOrderDoNotMatter, ()) {
  const Layout layout = any_layout();
  std::vector<std::string> pairs{""};
  for (const char c : printed(layout)) {
    if (c == ' ') {
      pairs.emplace_back();
    } else if (c == '=') {
      pairs.back() += *rc::gen::element<std::string>("=", " =", "= ", "\t=  ");
    } else {
      pairs.back() += *rc::gen::element(c, static_cast<char>(std::toupper(c)),
                                        static_cast<char>(std::tolower(c)));
    }
  }
  std::string text =
      *rc::gen::element<std::string>("", " ", "\uFEFF", "SonyFlake,", "\r\ndiscord\r\n");
  while (!pairs.empty()) {
    const auto pair = pairs.begin() + any_between(0, std::ssize(pairs) - 1);
    text += *pair + *rc::gen::element<std::string>(" ", ",", ", ", " , ", ";", "\t", "\n", "\r\n",
                                                   "\u00A0", "\xA0\xA0", ",\u202F", "\u3000\u200B");
    pairs.erase(pair);
  }
  RC_ASSERT(cleaned(text) == printed(layout));
}

TEST(LayoutText, KeysLeftOutKeepThePresetsValues) {
  EXPECT_EQ(cleaned("sonyflake epoch=1735689600000"),
            "epoch=2025-01-01T00:00:00.000Z tick=10ms time_bits=39 worker_bits=16 sequence_bits=8 "
            "datacenter_bits=0 order=time,sequence,worker");
  EXPECT_EQ(cleaned("worker_bits=6 sequence_bits=16"),
            printed({.worker_bits = 6, .sequence_bits = 16}));
}

TEST(LayoutText, ReadsEverySpellingOfAnEpoch) {
  for (const char* epoch :
       {"1590969600000", "2020-06-01", "2020-06-01Z", "2020-06-01 UTC", "2020-06-01T00:00",
        "2020-06-01 00:00:00", "2020-06-01t00:00:00z", "2020-06-01 00:00:00.000000+00",
        "2020-06-01T02:00:00+02:00", "2020-06-01 05:45 +0545", "2020-05-31 20:30:00-03:30",
        "2020-06-01 00:00 GMT", "'2020-06-01 00:00'", "\"2020-06-01\""}) {
    EXPECT_EQ(cleaned(std::string{"epoch="} + epoch + " tick=1ms"),
              printed({.epoch = 1'590'969'600'000}));
  }
  EXPECT_EQ(cleaned("epoch=2020-06-01T00:00:00.5"), printed({.epoch = 1'590'969'600'500}));
  EXPECT_EQ(cleaned("epoch=0"), printed({.epoch = 0}));
  EXPECT_EQ(cleaned("epoch=9999-12-31T23:59:59.999"), printed({.epoch = kLastEpoch}));
}

TEST(LayoutText, MillisecondsOfTwelveDigitsAreNoDate) {
  for (const UnixMs epoch : {189'302'400'000, 315'532'800'000, 946'684'800'000, 202'013'010'000}) {
    EXPECT_EQ(cleaned("epoch=" + std::to_string(epoch)), printed({.epoch = epoch}));
  }
}

TEST(LayoutText, MachineBitsAddToDatacenterBits) {
  for (const char* text : {"datacenter_bits=5 machine_bits=5", "machine_bits=5 datacenter_bits=5",
                           "worker_bits=10 datacenter_bits=5 machine_bits=5"}) {
    EXPECT_EQ(cleaned(text), printed({.datacenter_bits = 5}));
  }
  EXPECT_EQ(cleaned("machine_bits=8"), printed({.worker_bits = 8}));
  EXPECT_EQ(cleaned("twitter machine_bits=4"), cleaned("twitter worker_bits=9"));
  expect_error(ParseError::kWorkerBitsDisagree, "",
               {"worker_bits=5 machine_bits=5 datacenter_bits=5"});
  expect_error(ParseError::kBreaksRule, "", {"datacenter_bits=5 machine_bits=255"});
}

TEST(LayoutText, TheCulpritIsPartOfTheInput) {
  const std::string_view text = "tick=1ms\u00A0voil\u00E0=1";
  EXPECT_EQ(parse_layout(text).culprit, "voil\u00E0");
  EXPECT_EQ(parse_layout(text).culprit.data(), text.data() + text.find('v'));
}

TEST(LayoutText, ReadsTicksAndOrders) {
  for (const char* tick : {"tick=1000ms", "tick=1s", "tick = 1 second", "TICK=1000 MS"}) {
    EXPECT_EQ(cleaned(tick), printed({.tick_ms = 1000}));
  }
  EXPECT_EQ(cleaned("order = Time, Sequence, Worker, tick=1ms"),
            printed({.order = FieldOrder::kTimeSequenceWorker}));
}

TEST(LayoutText, RefusesEpochsThatCouldBeMisread) {
  expect_error(ParseError::kBadValue, "epoch=",
               {"",
                "01/06/2020",
                "1.6.2020",
                "20-06-01",
                "2020-6-1",
                "2021-02-29",
                "2020-13-01",
                "2020-06-0112:00",
                "2020-06-01T",
                "2020-06-01 12",
                "2020-06-01 24:00",
                "2020-06-01 12:60",
                "2020-06-01 23:59:60",
                "2020-06-01 01:00 PM",
                "2020-06-01 00:00:00.",
                "2020-06-01 00:00:00,5",
                "2020-06-01 00:00 EST",
                "2020-06-01 00:00 UTC+2",
                "2020-06-01 00:00+16",
                "2020-06-01 00:00+01:60",
                "now",
                "-1",
                "1590969600000.5",
                "1,590,969,600,000",
                "1.59e12",
                "'2020-06-01"});
  expect_error(ParseError::kEpochInSeconds, "epoch=", {"1590969600", "99999999999"});
  expect_error(ParseError::kEpochAmbiguous, "epoch=",
               {"20200601", "2020060112", "202001010000", "19991231235959", "20200601123000250"});
  expect_error(ParseError::kEpochTooFine, "epoch=",
               {"2020-06-01 00:00:00.0001", "2020-01-01 08:15:00.123456+00",
                "2020-06-01T00:00:00.000000000000000000000001Z"});
  expect_error(ParseError::kBreaksRule, "epoch=",
               {"1969-12-31", "1970-01-01T00:00+01", "1590969600000000", "18446745664679151616"});
}

TEST(LayoutText, RefusesOtherBadValues) {
  expect_error(ParseError::kBadValue,
               "tick=", {"", "=1ms", "0", "10", "ms", "1us", "0.5s", "-1ms", "1m"});
  expect_error(ParseError::kBreaksRule,
               "tick=", {"0ms", "1001ms", "2s", "65537ms", "99999999999999999999s"});
  expect_error(ParseError::kBadValue, "worker_bits=", {"", "-1", "1.0", "266", "1 0", "6 discord"});
  expect_error(ParseError::kBadValue, "order=",
               {"time", "time,worker", "worker,time,sequence", "timeworkersequence",
                "time,worker,sequence,time"});
}

TEST(LayoutText, RefusesBadStructure) {
  expect_error(ParseError::kEmpty, "", {"", " ,\r\n"});
  expect_error(ParseError::kUnknownPreset, "", {"discrod", "discord twitter", "tick 10ms"});
  expect_error(ParseError::kUnknownKey, "", {"workers=3", "discord bits=1", "twitter=1"});
  expect_error(ParseError::kMissingKey, "", {"=", " = 5", "discord, =1"});
  expect_error(ParseError::kRepeatedKey, "", {"tick=1ms TICK=1ms", "tick=1ms epoch=0 tick=2ms"});
}

TEST(LayoutText, RefusesTextPastItsLength) {
  std::string text = "default";
  text.resize(kMaxLayoutTextBytes, ' ');
  EXPECT_EQ(parse_layout(text).error, ParseError::kNone);
  EXPECT_EQ(parse_layout(text + ' ').error, ParseError::kTooLong);
}

}  // namespace
}  // namespace idgen::test
