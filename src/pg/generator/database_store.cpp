#include "pg/generator/database_store.h"

#include <algorithm>

#include "pg/base/locks.h"
#include "pg/generator/database_state.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/settings.h"
#include "pg/storage/lease_table.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {

Result<DatabaseStore> DatabaseStore::try_open(const Relations& found, const PermitKey& key) {
  const auto sequences =
      IDGEN_TRY(SequencePair::try_open(found.checkpoint, found.spare_checkpoint, RowExclusiveLock));
  return DatabaseStore(key, sequences, found.checkpoint_lead,
                       pg::try_open(found.lease, RowExclusiveLock).value_or(nullptr));
}

DatabaseStore DatabaseStore::open(const Relations& found, const PermitKey& key) {
  const auto sequences =
      SequencePair::open(found.checkpoint, found.spare_checkpoint, RowExclusiveLock);
  return {key, sequences, found.checkpoint_lead, table_open(found.lease, RowExclusiveLock)};
}

void DatabaseStore::close() const {
  if (leases_ != nullptr) {
    table_close(leases_, RowExclusiveLock);
  }
  sequences_.close();
}

Result<> DatabaseStore::check() const {
  IDGEN_TRY(sequences_.check_logged());
  return leases_ != nullptr ? check_lease_table(leases_) : Result<>{};
}

// The lead only decides whether a call waits or is refused, so both do without a locked sequence.
Millis DatabaseStore::read_lead() const {
  Millis lead = 0;
  if (const auto sequence = pg::try_open(lead_, AccessShareLock)) {
    lead = SequencePage(*sequence).read();
    relation_close(*sequence, AccessShareLock);
  }
  return std::clamp<Millis>(lead, 0, kWidestWindowMs + SlowDiskMargin::kLongest);
}

void DatabaseStore::set_lead(Millis lead) const {
  if (const auto sequence = pg::try_open(lead_, RowExclusiveLock)) {
    if (check_logged(*sequence)) {
      SequencePage(*sequence).set(lead);
    }
    relation_close(*sequence, RowExclusiveLock);
  }
}

LogPosition DatabaseStore::raise(CheckpointCopy copy, UnixMs time) {
  IDGEN_ASSERT(AdvisoryLock::of_database().is_held());
  return page(copy).raise(time);
}

std::optional<std::span<const LocalRow>> DatabaseStore::lease_rows() const {
  return leases_ != nullptr ? std::optional{read_local_rows(leases_, key_.installation)}
                            : std::nullopt;
}

void DatabaseStore::add_lease_row(Worker worker, LeaseSource source, UnixMs from, UnixMs until) {
  IDGEN_ASSERT(leases_ != nullptr && AdvisoryLock::of_database().is_held());
  const char* holder = local_holder(key_.installation);
  const auto end = until != 0 ? std::optional{until} : std::nullopt;
  append_durably(leases_, lease_tuple(leases_, {worker, source, holder, from, end}));
}

UnixMs DatabaseStore::last_issued(const Layout& layout, Worker worker) {
  const Counter counter = read_counter(layout, worker);
  return counter != 0 ? last_used(layout, counter) : 0;
}

void DatabaseStore::report(IssuerAlert kind, Worker worker, const PermitKey& previous) const {
  switch (kind) {
    case IssuerAlert::kCheckpointLowered:
      return alert(alerts::kCheckpointLowered,
                   "idgen.checkpoint was set back, and has been restored.");
    case IssuerAlert::kCheckpointLost:
      return alert(alerts::kCheckpointLost,
                   psprintf("idgen.checkpoint was reset, so the claim of worker number %d has been "
                            "ended.",
                            worker));
    case IssuerAlert::kWorkerReused:
      return alert(alerts::kWorkerReused,
                   key_.config.constraint.worker_id
                       ? psprintf("idgen.worker_id is %d, as on the server that this database was "
                                  "copied from. If that one still runs, both make the same IDs.",
                                  worker)
                       : psprintf("Every worker number has had a holder, so %d is used again. An "
                                  "earlier copy of this database may still use it.",
                                  worker));
    case IssuerAlert::kRegistryLeft:
      return alert(alerts::kRegistryLeft,
                   psprintf("idgen.registry was emptied with no idgen.worker_id, so this database "
                            "has picked worker number %d, which another server may have.",
                            worker));
    case IssuerAlert::kLayoutChanged:
      return alert(alerts::kLayoutChanged,
                   psprintf("IDs were issued under \"%s\", and now under \"%s\".",
                            layout_text(previous.layout), layout_text(key_.layout)));
  }
}

Error DatabaseStore::no_free_worker(UnixMs until) {
  return {ErrorCode::kNoFreeWorker,
          psprintf("Every number is in quarantine; the next is free at %s.", time_text(until))};
}

}  // namespace idgen::pg
