// Gets a backend its next permit, a few times a second under load.
#pragma once

#include <atomic>
#include <optional>

#include "core/generator/permit_issuer.h"
#include "pg/base/error.h"
#include "pg/storage/catalog.h"

namespace idgen::pg {

// The permit that one backend has cached, with all that it needs to issue under it.
struct CachedPermit {
  PermitKey key;
  Permit permit;  // may not have begun, and is then empty
  Millis lead;
  Generation generation;
  std::atomic<Counter>* counter;
};

// Raises the refusal if there is none to be had within a bounded wait.
[[nodiscard]] CachedPermit obtain_permit();

// The rest is what the status view needs to foresee a call.

// A layout that has been used is frozen, so maintenance of its table need stop nobody.
Result<Layout> layout_for_permit(const Relations& found);

[[nodiscard]] ClockPolicy clock_policy(const WorkerConfig& config, Millis lead);

// For a step that the policy does not wait for.
[[nodiscard]] Error clock_error(const Step& step, Worker worker, UnixMs now);

}  // namespace idgen::pg
