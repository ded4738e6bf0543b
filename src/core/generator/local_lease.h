// How a database picks its worker number from its own lease table.
#pragma once

#include <cstdint>
#include <span>

#include "core/base/units.h"
#include "core/generator/step.h"
#include "core/generator/worker_range.h"

namespace idgen {

// A row of the table. Rows are only added: a claim has no end, and a later row with an end bars
// the number until then, which also ends every claim that began before that time.
struct LocalRow {
  Worker worker;
  bool mine;  // a claim by this holder, made in the way that it claims now
  UnixMs valid_from;
  UnixMs valid_until;  // zero for a claim
};

struct ClaimRequest {
  std::uint64_t hash;      // of what all timelines of the holder share
  std::uint32_t timeline;  // from 1
  WorkerRange range;
  bool configured;            // the range is one number, to be taken whoever has it
  Worker in_use = kNoWorker;  // kept if its row has been deleted
};

enum class Choice : std::uint8_t {
  kKept,    // the holder has a row
  kNew,     // a row must be added
  kReused,  // likewise, and another holder may still use the number
  kNoneFree,
};

struct LocalLease {
  Choice choice;
  Worker worker;
  UnixMs not_before;      // the end of the number's bar; for kNoneFree, of the first bar to end
  UnixMs claimed_at = 0;  // for kKept
};

// The rows are sorted by worker.
[[nodiscard]] LocalLease choose_local_lease(std::span<const LocalRow> rows,
                                            const ClaimRequest& claimant, UnixMs now);

// The time before which the number may not be used, or zero.
[[nodiscard]] UnixMs barred_until(std::span<const LocalRow> rows, Worker worker);

}  // namespace idgen
