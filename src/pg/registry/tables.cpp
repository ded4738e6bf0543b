#include "pg/registry/tables.h"

#include <sys/stat.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <utility>

#include "pg/base/compat.h"
#include "pg/base/locks.h"
#include "pg/base/row_builder.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/place.h"
#include "pg/runtime/settings.h"
#include "pg/storage/catalog.h"

namespace idgen::pg {
namespace {

// About 120,000 rows. Reading them costs each request some milliseconds.
constexpr BlockNumber kBloatedBlocks = 16 * 1024 * 1024 / BLCKSZ;

Relation open_or_raise(Oid relation) {
  return value_or_raise(
      retry_while_busy(kRegistryLockWait, [&] { return try_open(relation, RowExclusiveLock); }));
}

Grant grant_in(const LeaseRow& row) {
  const UnixMs until = row.valid_until.value_or(0);
  return {.lease = {row.worker, row.valid_from, until},
          .written_at = row.renewed_at.value_or(until),
          .era_began = row.era.value_or(0),
          .token = row.token_hash,
          .attempt = row.attempt};
}

// The column "copy" reads "system identifier/database OID/timeline/place". Parts that are missing
// stay zero, and so name another copy.
RegistryCopy copy_named(const char* name) {
  RegistryCopy copy;
  std::sscanf(name, "%" SCNu64 "/%u/%u/%" SCNu64, &copy.system, &copy.database, &copy.timeline,
              &copy.place);
  return copy;
}

std::span<EraRow> read_eras(Relation table) {
  value_or_raise(check_table(table, {TEXTOID, TIMESTAMPTZOID, TIMESTAMPTZOID}));
  std::span<EraRow> eras;
  for_each_row(table, [&](HeapTuple row) {
    const auto time = [&](int number) {
      return to_unix_ms(DatumGetTimestampTz(column(table, row, number).value_or(0)));
    };
    const auto name = column(table, row, 1);
    append(eras, {copy_named(name ? TextDatumGetCString(*name) : ""), {time(2), time(3)}});
  });
  return eras;
}

// A promotion writes the timeline's history file. Any later time is safe as well.
UnixMs timeline_began(TimeLineID timeline) {
  struct stat file {};
  const bool found = stat(psprintf(XLOGDIR "/%08X.history", timeline), &file) == 0;
  return found ? (UnixMs{file.st_mtime} + 1) * 1000 : wall_ms();
}

// A server that started without recovery has replayed no timeline.
bool promoted_since_start() {
  TimeLineID replayed = 0;
  GetXLogReplayRecPtr(&replayed);
  return replayed != 0 && replayed != GetWALInsertionTimeLine();
}

}  // namespace

// The table has no index, so each request reads all of it, with the old versions of its rows.
RegistryTables::RegistryTables() : leases_(open_or_raise(relations().lease)) {
  if (const BlockNumber blocks = RelationGetNumberOfBlocks(leases_); blocks > kBloatedBlocks) {
    alert(alerts::kRegistryBloated,
          psprintf("idgen.lease has grown to %u MB, which slows every request. End the oldest "
                   "transaction, and run VACUUM FULL idgen.lease.",
                   blocks / (1024 * 1024 / BLCKSZ)));
  }
}

Era RegistryTables::era() const {
  const RegistryCopy here{GetSystemIdentifier(), MyDatabaseId, GetWALInsertionTimeLine(),
                          this_place()};
  Relation table = open_or_raise(relations().registry_era);
  std::optional<Era> era = current_era(read_eras(table), here);
  if (!era) {
    const auto lock = AdvisoryLock::of_database();
    lock.take_or_raise();
    const auto eras = read_eras(table);
    era = current_era(eras, here);
    if (!era) {
      era = plan_era({.eras = eras,
                      .grants = grants(),
                      .here = here,
                      .timeline_began = timeline_began(here.timeline),
                      .now = wall_ms(),
                      .promoted_since_start = promoted_since_start(),
                      .synchronous = settings.synchronous_registry,
                      .ttl = settings.lease_ttl});
      const char* name = psprintf(UINT64_FORMAT "/%u/%u/" UINT64_FORMAT, here.system, here.database,
                                  here.timeline, here.place);
      // The era must last although the request that found it may be refused.
      append_durably(table, RowBuilder()
                                .text(name)
                                .timestamp(era->began)
                                .timestamp(era->claims_from)
                                .tuple(RelationGetDescr(table)));
    }
    lock.release();
  }
  table_close(table, RowExclusiveLock);
  return *era;
}

std::span<Grant> RegistryTables::grants() const {
  std::span<Grant> grants;
  for (const LeaseRow& row : latest_rows(std::nullopt)) {
    append(grants, grant_in(row));
  }
  return grants;
}

std::span<const LocalRow> RegistryTables::hold_database() {
  if (!std::exchange(holds_database_, true)) {
    AdvisoryLock::of_database().take_or_raise(kRegistryLockWait);
  }
  return read_local_rows(leases_, relations().checkpoint);
}

void RegistryTables::release_database() {
  if (std::exchange(holds_database_, false)) {
    AdvisoryLock::of_database().release();
  }
}

std::optional<Grant> RegistryTables::lock(Worker worker) {
  release_database();
  AdvisoryLock::of_number(worker).take_or_raise(kRegistryLockWait);
  const auto rows = latest_rows(worker);
  locked_ = worker;
  locked_row_ = rows.empty() ? nullptr : rows.data();
  return rows.empty() ? std::nullopt : std::optional{grant_in(rows.front())};
}

void RegistryTables::store(const Grant& grant, const char* holder) {
  IDGEN_ASSERT(locked_ == grant.lease.worker && (holder != nullptr || locked_row_ != nullptr));
  HeapTuple tuple =
      lease_tuple(leases_, {.worker = grant.lease.worker,
                            .source = LeaseSource::kRegistry,
                            .holder = holder != nullptr ? holder : locked_row_->holder,
                            .valid_from = grant.lease.from,
                            .valid_until = grant.lease.until,
                            .renewed_at = grant.written_at,
                            .token_hash = grant.token,
                            .attempt = grant.attempt,
                            .era = grant.era_began});
  if (locked_row_ != nullptr) {
    update_row(leases_, &locked_row_->location, tuple);
  } else {
    simple_heap_insert(leases_, tuple);
  }
  release_database();
  CommandCounterIncrement();
}

// A restore into a registry in use can leave a number several rows. The one that ends last counts.
std::span<LeaseRow> RegistryTables::latest_rows(std::optional<Worker> only) const {
  Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
  const auto rows = read_lease_rows(leases_, snapshot, only);
  UnregisterSnapshot(snapshot);
  std::size_t count = 0;
  for (const LeaseRow& row : rows) {
    if (row.source == LeaseSource::kRegistry) {
      count -= count > 0 && rows[count - 1].worker == row.worker ? 1 : 0;
      rows[count++] = row;
    }
  }
  return rows.first(count);
}

}  // namespace idgen::pg
