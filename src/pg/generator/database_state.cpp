#include "pg/generator/database_state.h"

#include "pg/base/locks.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/shared_memory.h"

namespace idgen::pg {
namespace {

static_assert(std::atomic<Counter>::is_always_lock_free);

// Counters are never freed, and a database's owner can take new layouts and numbers at will.
constexpr int kMostCounters = 2048;

struct DatabaseState {
  static constexpr const char* kName = "databases";

  Oid key;
  Guarded<PermitIssuer> issuer;
  std::atomic<Generation> generation;
  std::atomic<int> counters_made;
  CallCounts counts;
};

struct CounterEntry {
  static constexpr const char* kName = "counters";

  struct {
    Layout layout;
    std::int64_t worker;
  } key;
  std::atomic<Counter> counter;
};

// A sweep for dropped databases looks at every entry, so it waits until there are twice as many.
struct SweepSchedule {
  static constexpr const char* kName = "database sweep";

  int entries_until_due;
};

// Nobody is connected to a dropped database, so nobody points at its entry. Returns how many stay.
int forget_dropped_databases() {
  dshash_table* table = SharedTable<DatabaseState>::table();
  List* known = NIL;
  dshash_seq_status scan;
  dshash_seq_init(&scan, table, false);
  while (const auto* entry = static_cast<DatabaseState*>(dshash_seq_next(&scan))) {
    known = lappend_oid(known, entry->key);
  }
  dshash_seq_term(&scan);

  // A snapshot older than the list could miss a database that is in use.
  AcceptInvalidationMessages();
  InvalidateCatalogSnapshot();
  int left = list_length(known);
  for (int i = 0; i < list_length(known); ++i) {
    const Oid database = list_nth_oid(known, i);
    if (!SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(database))) {
      dshash_delete_key(table, &database);
      --left;
    }
  }
  list_free(known);
  return left;
}

DatabaseState& database_state() {
  static DatabaseState* state = nullptr;
  if (state == nullptr) {
    state = SharedTable<DatabaseState>::find(MyDatabaseId);
  }
  if (state == nullptr) {
    state = &SharedTable<DatabaseState>::find_or_add(MyDatabaseId);
    if (Shared<SweepSchedule>::with([](auto& sweep) { return --sweep.entries_until_due < 0; })) {
      const int left = forget_dropped_databases();
      Shared<SweepSchedule>::with([&](auto& sweep) { sweep.entries_until_due = left; });
    }
  }
  return *state;
}

}  // namespace

PermitIssuer read_issuer() {
  return database_state().issuer.with([](const PermitIssuer& issuer) { return issuer; });
}

void write_issuer_and_unlock(const PermitIssuer& issuer) {
  DatabaseState& database = database_state();
  IDGEN_ASSERT(AdvisoryLock::of_database().is_held());
  database.issuer.with([&](PermitIssuer& shared) {
    shared = issuer;
    database.generation = issuer.generation();
  });
  AdvisoryLock::of_database().release();
}

const std::atomic<Generation>& permit_generation() { return database_state().generation; }

std::optional<Layout> layout_in_use(Oid checkpoint) {
  return read_issuer().layout_in_use(checkpoint);
}

std::atomic<Counter>& counter_of(const Layout& layout, Worker worker) {
  if (CounterEntry* entry = SharedTable<CounterEntry>::find({layout, worker})) {
    return entry->counter;
  }
  std::atomic<int>& made = database_state().counters_made;
  if (made >= kMostCounters) {
    ereport(
        ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
        errmsg("database has used too many worker numbers and layouts"),
        errdetail("It may use %d combinations of them in one run of the server.", kMostCounters),
        errhint("Use a new database, or restart the server."));
  }
  ++made;
  return SharedTable<CounterEntry>::find_or_add({layout, worker}).counter;
}

Counter read_counter(const Layout& layout, Worker worker) {
  const CounterEntry* entry = SharedTable<CounterEntry>::find({layout, worker});
  return entry != nullptr ? entry->counter.load() : 0;
}

CallCounts& call_counts() { return database_state().counts; }

void refuse(const Error& error) {
  ++call_counts().refusals;
  alert(error);
  raise_error(error);
}

}  // namespace idgen::pg
