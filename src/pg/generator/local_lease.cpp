#include "pg/generator/local_lease.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "pg/base/timestamps.h"
#include "pg/runtime/alerts.h"
#include "pg/storage/catalog.h"

namespace idgen::pg {
namespace {

// An extension that was dropped took its bars and its checkpoint along, so the next is a new
// holder.
const char* holder_name(const PermitKey& terms) {
  return psprintf("%s/%u", this_copy(), terms.checkpoint);
}

std::span<LocalRow> read_local_rows(Relation table, const PermitKey& terms) {
  const auto stored = read_lease_rows(table, SnapshotSelf);
  const auto rows = allocate_span<LocalRow>(stored.size());
  const char* holder = holder_name(terms);
  const LeaseSource source = local_source(terms.identity.constraint);
  std::ranges::transform(stored, rows.begin(), [&](const LeaseRow& row) {
    return LocalRow{.worker = row.worker,
                    .mine = row.source == source && std::strcmp(row.holder, holder) == 0,
                    .valid_from = row.valid_from,
                    .valid_until = row.valid_until.value_or(0)};
  });
  return rows;
}

LocalLease choose(std::span<const LocalRow> rows, const PermitKey& terms, UnixMs now) {
  const WorkerConstraint& constraint = terms.identity.constraint;
  const std::array<std::uint64_t, 3> origin{GetSystemIdentifier(), MyDatabaseId, terms.checkpoint};
  const ClaimRequest claimant{
      .hash = hash_bytes_extended(reinterpret_cast<const unsigned char*>(origin.data()),
                                  sizeof(origin), 0),
      .timeline = GetWALInsertionTimeLine(),
      .range = constraint.range_in(terms.layout).value_or(WorkerRange{0, 1}),
      .configured = constraint.worker_id.has_value(),
      .in_use = database_state().claimed};
  return choose_local_lease(rows, claimant, now);
}

std::optional<Error> choice_problem(const LocalLease& lease) {
  if (lease.choice != Choice::kNoneFree) {
    return std::nullopt;
  }
  return Error{ErrorCode::kNoFreeWorker, psprintf("Every number is barred; the next is free at %s.",
                                                  time_text(lease.not_before))};
}

void bar(Relation table, const PermitKey& terms, Worker worker, UnixMs claimed_at, UnixMs until) {
  append_durably(table, lease_tuple(table, {.worker = worker,
                                            .source = LeaseSource::kRetired,
                                            .holder = holder_name(terms),
                                            .valid_from = claimed_at,
                                            .valid_until = std::max(until, claimed_at + 1)}));
}

// A registry's number has no claim here, and the registry's own bar ends when the server leaves it.
// It is barred only as far as its IDs reach, since the registry may grant it again.
void bar_granted_number(Relation table, const PermitKey& terms, UnixMs until, UnixMs now) {
  const DatabaseState& database = database_state();
  const Worker worker = database.lease.worker;
  if (!database.terms.identity.uses_registry || worker == kNoWorker) {
    return;
  }
  const Layout& layout = database.terms.layout;
  const Counter word = counter_of(layout, worker);
  const UnixMs reach = std::max(now, word != 0 ? last_used(layout, word) : 0);
  bar(table, terms, worker, now,
      std::min(until, reach + layout.tick_ms + settings.checkpoint_window));
}

bool is_open_claim(std::span<const LocalRow> rows, const LocalRow& row) {
  return row.valid_until == 0 && row.valid_from >= barred_until(rows, row.worker);
}

}  // namespace

LeaseSource local_source(const WorkerConstraint& constraint) {
  return constraint.worker_id ? LeaseSource::kConfigured : LeaseSource::kLocal;
}

LocalLease pick_local_lease(Relation table, const PermitKey& terms, UnixMs checkpoint, UnixMs now) {
  LocalLease lease = choose(read_local_rows(table, terms), terms, now);

  // A claim is written after the checkpoint has passed it. So this checkpoint was reset while no
  // server remembered it, and nothing tells how far the number's IDs reach.
  while (lease.choice == Choice::kKept && checkpoint <= lease.claimed_at) {
    alert("checkpoint_lost", psprintf("idgen.checkpoint was reset, so the claim of worker number "
                                      "%d has been ended.",
                                      lease.worker));
    bar(table, terms, lease.worker, lease.claimed_at, now + settings.checkpoint_window);
    lease = choose(read_local_rows(table, terms), terms, now);
  }
  if (const auto problem = choice_problem(lease)) {
    refuse(*problem);
  }
  return lease;
}

std::optional<Error> preview_local_lease(Relation table, const PermitKey& terms, UnixMs now,
                                         LocalLease& lease) {
  if (const auto usable = check_lease_table(table); !usable) {
    return usable.error();
  }
  lease = choose(read_local_rows(table, terms), terms, now);
  return choice_problem(lease);
}

void record_local_lease(Relation table, const PermitKey& terms, const LocalLease& lease,
                        UnixMs now) {
  const LeaseSource source = local_source(terms.identity.constraint);
  if (lease.choice != Choice::kKept) {
    append_durably(table, lease_tuple(table, {.worker = lease.worker,
                                              .source = source,
                                              .holder = holder_name(terms),
                                              .valid_from = now}));
  }
  if (lease.choice == Choice::kReused) {
    alert("worker_reused", psprintf("Every worker number has had a holder, so %d is used again. An "
                                    "earlier copy of this database may still use it.",
                                    lease.worker));
  }
  database_state().claimed = source == LeaseSource::kLocal ? lease.worker : kNoWorker;
}

void bar_used_numbers(Relation table, const PermitKey& terms, UnixMs until, UnixMs now) {
  const WorkerConstraint& constraint = terms.identity.constraint;
  const auto rows = read_local_rows(table, terms);
  for (const LocalRow& row : rows) {
    if (row.worker == constraint.worker_id && is_open_claim(rows, row)) {
      ereport(
          ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("cannot retire worker number %d while idgen.worker_id asks for it", row.worker),
          errhint("Set idgen.worker_id to a number that this database has not used, reload, "
                  "and call idgen.retire_worker() again."));
    }
  }
  // The next choice has no row, but had one if rows were deleted.
  if (!constraint.worker_id && !terms.identity.uses_registry) {
    if (const LocalLease next = choose(rows, terms, now); next.choice == Choice::kNew) {
      bar(table, terms, next.worker, std::min(now, until - 1), until);
    }
  }
  for (const LocalRow& row : rows) {
    if (is_open_claim(rows, row)) {
      bar(table, terms, row.worker, row.valid_from, until);
    }
  }
  bar_granted_number(table, terms, until, now);
}

UnixMs retired_until(Relation table, Worker worker) {
  UnixMs until = 0;
  for (const LeaseRow& row : read_lease_rows(table, SnapshotSelf, worker)) {
    if (row.source == LeaseSource::kRetired) {
      until = std::max(until, row.valid_until.value_or(0));
    }
  }
  return until;
}

}  // namespace idgen::pg
