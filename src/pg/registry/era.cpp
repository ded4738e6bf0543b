#include "pg/registry/era.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "pg/base/clock.h"
#include "pg/base/locks.h"
#include "pg/base/row_builder.h"
#include "pg/runtime/settings.h"
#include "pg/storage/lease_table.h"

namespace idgen::pg {
namespace {

struct History {
  std::optional<Era> current;
  Era latest;
  bool same_database = false;  // has been a registry before, on an earlier timeline
};

History read_history(Relation table) {
  require_table_shape(table, {TEXTOID, TIMESTAMPTZOID, TIMESTAMPTZOID});
  const char* copy = this_copy();
  const std::size_t before_timeline = std::strrchr(copy, '/') - copy + 1;
  History history;
  for_each_row(table, [&](HeapTuple row) {
    const auto time = [&](int number) {
      return to_unix_ms(DatumGetTimestampTz(column(table, row, number).value_or(0)));
    };
    const auto name = column(table, row, 1);
    const char* holder = name ? TextDatumGetCString(*name) : "";
    const Era era{.began = time(2), .claims_from = time(3)};
    history.latest = {std::max(history.latest.began, era.began),
                      std::max(history.latest.claims_from, era.claims_from)};
    history.same_database |= std::strncmp(holder, copy, before_timeline) == 0;
    if (std::strcmp(holder, copy) == 0) {
      history.current = era;
    }
  });
  return history;
}

// A promotion writes the timeline's history file. Any later time is safe as well.
UnixMs promoted_at(TimeLineID timeline, UnixMs now) {
  std::array<char, MAXPGPATH> path{};
  snprintf(path.data(), path.size(), XLOGDIR "/%08X.history", timeline);
  struct stat file {};
  return stat(path.data(), &file) == 0 ? std::min<UnixMs>((file.st_mtime + 1) * 1000, now) : now;
}

Era begin_era(const History& history, Relation leases) {
  std::optional<UnixMs> last_grant;
  Millis longest_ttl = settings.lease_ttl;
  for (const LeaseRow& row : read_lease_rows(leases, SnapshotSelf)) {
    if (row.source == LeaseSource::kRegistry && row.valid_until && row.renewed_at) {
      last_grant = std::max(last_grant, row.renewed_at);
      longest_ttl = std::max(longest_ttl, *row.valid_until - *row.renewed_at);
    }
  }
  const UnixMs now = wall_ms();
  if (last_grant && !history.same_database) {
    return next_era(history.latest, now, false, longest_ttl);  // restored, upgraded or copied
  }
  const TimeLineID timeline = GetWALInsertionTimeLine();
  if (timeline == 1) {
    return next_era(history.latest, 0, true, longest_ttl);
  }
  // A promotion that seems older than a grant was timed by a wrong clock.
  const UnixMs promoted = promoted_at(timeline, now);
  return next_era(history.latest, promoted < last_grant ? now : promoted,
                  settings.synchronous_registry, longest_ttl);
}

}  // namespace

Era current_era(Relation table, Relation leases) {
  std::optional<Era> era = read_history(table).current;
  if (!era) {
    const auto lock = AdvisoryLock::of_database();
    lock.take_or_raise();
    const History history = read_history(table);
    era = history.current;
    if (!era) {
      era = begin_era(history, leases);
      // It must last although the request that found it may be refused.
      append_durably(table, RowBuilder()
                                .text(this_copy())
                                .timestamp(era->began)
                                .timestamp(era->claims_from)
                                .tuple(RelationGetDescr(table)));
    }
    lock.release();
  }
  return *era;
}

}  // namespace idgen::pg
