// The layouts that have names. Users' migrations hold these names, so no value may change.
#pragma once

#include <array>
#include <string_view>

#include "core/layout/layout.h"

namespace idgen {

struct Preset {
  std::string_view name;
  Layout layout;
};

// Discord, Instagram, TSID and Mastodon also give the sign bit to time. A bigint key cannot, so
// here they end when that bit would be needed.
inline constexpr auto kPresets = std::to_array<Preset>({
    {"default", {}},
    {"twitter", {.epoch = 1'288'834'974'657, .datacenter_bits = 5}},
    {"discord", {.epoch = 1'420'070'400'000, .datacenter_bits = 5}},
    {"instagram",
     {.epoch = 1'314'220'021'721, .time_bits = 40, .worker_bits = 13, .sequence_bits = 10}},
    {"sonyflake",
     {.epoch = 1'409'529'600'000,
      .tick_ms = 10,
      .time_bits = 39,
      .worker_bits = 16,
      .sequence_bits = 8,
      .order = FieldOrder::kTimeSequenceWorker}},
    {"pgedge", {.epoch = 1'672'531'200'000}},
    {"js53", {.time_bits = 40, .worker_bits = 5, .sequence_bits = 8}},
    {"tsid", {.epoch = 1'577'836'800'000}},
    {"mastodon", {.epoch = 0, .time_bits = 47, .worker_bits = 0, .sequence_bits = 16}},
});

}  // namespace idgen
