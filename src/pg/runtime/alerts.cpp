#include "pg/runtime/alerts.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "pg/base/clock.h"
#include "pg/base/row_builder.h"
#include "pg/runtime/shared_state.h"

namespace idgen::pg {
namespace {

// False if the event only repeats a recent one.
bool record(EventRing& ring, const Event& event, Millis quiet) {
  for (Event& earlier : ring.events) {
    if (earlier.database == event.database && event.logged_at - earlier.logged_at < quiet &&
        std::strcmp(NameStr(earlier.kind), NameStr(event.kind)) == 0) {
      ++earlier.repeats;
      return false;
    }
  }
  ring.events[ring.count++ % ring.events.size()] = event;
  return true;
}

// A message from another database, or from the keeper, may be in another encoding.
const char* readable(Text& message) {
  if (!pg_verifymbstr(message.data(), static_cast<int>(std::strlen(message.data())), true)) {
    std::ranges::replace_if(
        message, [](char byte) { return IS_HIGHBIT_SET(byte) != 0; }, '?');
  }
  return message.data();
}

void alert_for(Oid database, const char* kind, const char* message, Millis quiet) {
  Event event{};
  event.at = wall_ms();
  event.logged_at = monotonic_ms();
  event.database = database;
  event.pid = MyProcPid;
  namestrcpy(&event.kind, kind);
  copy_text(event.message, message);
  if (with_server_state([&](ServerState& server) { return record(server.ring, event, quiet); })) {
    ereport(LOG, errmsg("idgen alert [%s]: %s", kind, message), errhidestmt(true),
            errhidecontext(true));
  }
}

}  // namespace

void alert(const char* kind, const char* message, Millis quiet) {
  alert_for(MyDatabaseId, kind, message, quiet);
}

void alert_for_server(const char* kind, const char* message, Millis quiet) {
  alert_for(InvalidOid, kind, message, quiet);
}

void alert(const Error& problem) { alert(kind_of(problem.code).name, problem.detail); }

void refuse(const Error& problem) {
  ++database_state().refusals;
  alert(problem);
  raise_error(problem);
}

MaybeBusy refuse_unless_busy(const std::optional<Error>& problem) {
  if (problem && problem->code != ErrorCode::kBusy) {
    refuse(*problem);
  }
  return problem;
}

IDGEN_SQL_FUNCTION(idgen_recent_events) {
  auto* ring = static_cast<EventRing*>(palloc(sizeof(EventRing)));
  with_server_state([&](ServerState& server) { *ring = server.ring; });

  InitMaterializedSRF(fcinfo, 0);
  const std::uint64_t kept = std::min<std::uint64_t>(ring->count, ring->events.size());
  for (std::uint64_t number = ring->count - kept; number < ring->count; ++number) {
    Event& event = ring->events[number % ring->events.size()];
    RowBuilder()
        .bigint(static_cast<std::int64_t>(number) + 1)
        .timestamp(event.at)
        .text(NameStr(event.kind))
        .text(readable(event.message))
        .bigint(event.repeats)
        .datum(ObjectIdGetDatum(event.database))
        .integer(event.pid)
        .add_to_set(fcinfo);
  }
  return 0;
}

}  // namespace idgen::pg
