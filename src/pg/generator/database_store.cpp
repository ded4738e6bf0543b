#include "pg/generator/database_store.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "pg/base/locks.h"
#include "pg/generator/database_state.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/place.h"
#include "pg/storage/lease_table.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

constexpr int kTagBits = 22;

std::uint64_t hash_of(std::span<const std::uint64_t> numbers) {
  return hash_bytes_extended(reinterpret_cast<const unsigned char*>(numbers.data()),
                             static_cast<int>(numbers.size_bytes()), 0);
}

// idgen._birthplace holds a place and, below it, this tag of the timeline that it is true for.
std::uint64_t timeline_tag() {
  const std::array<std::uint64_t, 2> timeline{GetSystemIdentifier(), GetWALInsertionTimeLine()};
  return hash_of(timeline) >> (64 - kTagBits);
}

// The sequence is missing before the update from 0.1.0, and a script may have reset it.
Place read_birthplace(Oid schema) {
  const auto sequence = pg::try_open(get_relname_relid("_birthplace", schema), AccessShareLock);
  if (!sequence) {
    return kNoPlace;
  }
  const auto stored = static_cast<std::uint64_t>(SequencePage(*sequence).read());
  relation_close(*sequence, AccessShareLock);
  return stored % (1U << kTagBits) == timeline_tag() ? stored >> kTagBits : kNoPlace;
}

// A local holder is "system identifier/database/timeline/installation/place". An extension that was
// dropped took its quarantines and its checkpoint along, so the next one is another holder.
const char* holder_without_place(const PermitKey& key) {
  return psprintf("%s/%u", this_copy(), key.installation);
}

// The slash before the place, or the end of a holder that has none.
const char* end_of_installation(const char* holder) {
  for (int slashes = 0; *holder != '\0' && (*holder != '/' || ++slashes < 4);) {
    ++holder;
  }
  return holder;
}

}  // namespace

Result<DatabaseStore> DatabaseStore::try_open(const Relations& found, const PermitKey& key) {
  const auto sequences =
      IDGEN_TRY(SequencePair::try_open(found.checkpoint, found.spare_checkpoint, RowExclusiveLock));
  return DatabaseStore(key, sequences,
                       pg::try_open(found.lease, RowExclusiveLock).value_or(nullptr));
}

DatabaseStore DatabaseStore::open(const Relations& found, const PermitKey& key) {
  const auto sequences =
      SequencePair::open(found.checkpoint, found.spare_checkpoint, RowExclusiveLock);
  return {key, sequences, table_open(found.lease, RowExclusiveLock)};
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

Millis DatabaseStore::stored_margin() const {
  return std::clamp<Millis>(page(CheckpointCopy::kSpare).read_margin(), 0, SlowDiskMargin::kLongest);
}

LogPosition DatabaseStore::raise(CheckpointCopy copy, UnixMs time, Millis margin) {
  IDGEN_ASSERT(AdvisoryLock::of_database().is_held());
  return page(copy).raise(time, copy == CheckpointCopy::kSpare ? margin : 0);
}

Lineage DatabaseStore::lineage() const {
  const std::array<std::uint64_t, 3> origin{GetSystemIdentifier(), MyDatabaseId, key_.installation};
  return {.hash = hash_of(origin),
          .timeline = GetWALInsertionTimeLine(),
          .place = this_place(),
          .birthplace = read_birthplace(RelationGetNamespace(sequences_.first))};
}

std::optional<std::span<const LocalRow>> DatabaseStore::lease_rows() const {
  if (leases_ == nullptr) {
    return std::nullopt;
  }
  std::span<LocalRow> rows;
  const std::string_view ours = is_standby() ? "standby" : holder_without_place(key_);
  for (const LeaseRow& row : read_lease_rows(leases_, SnapshotSelf)) {
    const char* rest = end_of_installation(row.holder);
    append(rows, {.worker = row.worker,
                  .source = row.source,
                  .same_timeline = row.source != LeaseSource::kRegistry &&
                                   std::string_view(row.holder, rest) == ours,
                  .place = *rest != '\0' ? std::strtoull(rest + 1, nullptr, 16) : kNoPlace,
                  .valid_from = row.valid_from,
                  .valid_until = row.valid_until.value_or(0)});
  }
  return rows;
}

void DatabaseStore::add_lease_row(Worker worker, LeaseSource source, UnixMs from, UnixMs until) {
  IDGEN_ASSERT(leases_ != nullptr && AdvisoryLock::of_database().is_held());
  const char* holder = psprintf("%s/%010llx", holder_without_place(key_),
                                static_cast<unsigned long long>(this_place()));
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

// The install script stores this in idgen._birthplace.
IDGEN_SQL_FUNCTION(idgen_this_place) {
  static_assert(kPlaceBits + kTagBits < 63);
  PreventCommandDuringRecovery("idgen._this_place()");
  PG_RETURN_INT64(static_cast<std::int64_t>(this_place() << kTagBits | timeline_tag()));
}

}  // namespace idgen::pg
