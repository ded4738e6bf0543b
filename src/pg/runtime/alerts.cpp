#include "pg/runtime/alerts.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "pg/base/clock.h"
#include "pg/base/row_builder.h"
#include "pg/runtime/shared_memory.h"
#include "pg/storage/catalog.h"

namespace idgen::pg {
namespace {

struct Event {
  std::int64_t number;
  UnixMs at;
  Millis logged_at;  // monotonic
  Oid database;      // none for what concerns the server
  int pid;
  std::int64_t repeats;
  NameData kind;
  Text message;
};

// A database has only a share of the room, so that its alerts cannot push out another's.
struct EventLog {
  static constexpr const char* kName = "events";
  static constexpr std::ptrdiff_t kShare = 64;

  std::int64_t recorded;
  std::size_t size;
  std::array<Event, 4 * kShare> slots;

  [[nodiscard]] std::span<Event> events() { return {slots.data(), size}; }

  // False if the event only repeats a recent one.
  bool record(Event event, Millis quiet) {
    for (Event& earlier : events()) {
      if (earlier.database == event.database && event.logged_at - earlier.logged_at < quiet &&
          std::strcmp(NameStr(earlier.kind), NameStr(event.kind)) == 0) {
        ++earlier.repeats;
        return false;
      }
    }
    const auto held_by = [&](const Event& one) {
      return std::ranges::count(events(), one.database, &Event::database);
    };
    if (held_by(event) == kShare) {
      remove(std::ranges::find(events(), event.database, &Event::database));
    } else if (size == slots.size()) {
      remove(std::ranges::max_element(events(), {}, held_by));
    }
    event.number = ++recorded;
    slots[size++] = event;
    return true;
  }

  void remove(std::span<Event>::iterator event) {
    std::copy(event + 1, events().end(), event);
    --size;
  }
};

// A message from another database, or from the keeper, may be in another encoding.
const char* readable(Text& message) {
  if (!pg_verifymbstr(message.data(), static_cast<int>(std::strlen(message.data())), true)) {
    std::ranges::replace_if(
        message, [](char byte) { return IS_HIGHBIT_SET(byte) != 0; }, '?');
  }
  return message.data();
}

}  // namespace

void alert(const AlertKind& kind, const char* message) {
  Event event{};
  event.at = wall_ms();
  event.logged_at = monotonic_ms();
  event.database = kind.concerns_server ? InvalidOid : MyDatabaseId;
  event.pid = MyProcPid;
  namestrcpy(&event.kind, kind.name);
  copy_text(event.message, message);
  if (Shared<EventLog>::with([&](EventLog& log) { return log.record(event, kind.quiet); })) {
    ereport(LOG, errmsg("idgen alert [%s]: %s", kind.name, message), errhidestmt(true),
            errhidecontext(true));
  }
}

void alert(const Error& error) { alert(AlertKind{.name = kind_of(error.code).name}, error.detail); }

void copy_text(Text& target, const char* source) {
  const int length = pg_mbcliplen(source, static_cast<int>(std::strlen(source)),
                                  static_cast<int>(target.size()) - 1);
  strlcpy(target.data(), source, length + 1);
}

IDGEN_SQL_FUNCTION(idgen_recent_events) {
  auto* log = static_cast<EventLog*>(palloc(sizeof(EventLog)));
  Shared<EventLog>::with([&](const EventLog& shared) { *log = shared; });

  InitMaterializedSRF(fcinfo, 0);
  const bool sees_all = !calls_only_as_owner(fcinfo);
  for (Event& event : log->events()) {
    if (!sees_all && event.database != MyDatabaseId) {
      continue;
    }
    RowBuilder()
        .bigint(event.number)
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
