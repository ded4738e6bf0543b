#include "pg/runtime/shared_state.h"

#include <cstring>
#include <new>

#include "pg/base/compat.h"

namespace idgen::pg {
namespace {

constexpr const char* kName = "idgen";

// Its size and first member must stay as they are in every release.
struct Anchor {
  int version;  // zero until the rest is set
  int tranche;
  dsa_handle area;
  dsa_pointer server;
  dshash_table_handle databases;
  dshash_table_handle words;
};

struct IdSpace {
  Layout layout;
  std::int64_t worker;
};

struct WordEntry {
  IdSpace key;
  std::atomic<Counter> word;
};

struct Attachment {
  ServerState* server;
  dshash_table* databases;
  dshash_table* words;
};

void create_area(Anchor& anchor) {
  anchor.tranche = LWLockNewTrancheId();
  dsa_area* area = dsa_create(anchor.tranche);
  anchor.area = dsa_get_handle(area);
  anchor.server = dsa_allocate(area, sizeof(ServerState));
  auto* server = new (dsa_get_address(area, anchor.server)) ServerState{};
  LWLockInitialize(&server->lock, anchor.tranche);

  const auto create_table = [&](const dshash_parameters& parameters) {
    return dshash_get_hash_table_handle(dshash_create(area, &parameters, nullptr));
  };
  anchor.databases = create_table(dshash_parameters_for<DatabaseState>(anchor.tranche));
  anchor.words = create_table(dshash_parameters_for<WordEntry>(anchor.tranche));
  dsa_pin(area);
  dsa_detach(area);
  anchor.version = kSharedStateVersion;
}

Anchor find_or_create_area() {
  auto* shared = named_shared_struct<Anchor>(kName);
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  if (shared->version == 0) {
    create_area(*shared);
  }
  const Anchor anchor = *shared;
  LWLockRelease(AddinShmemInitLock);
  if (anchor.version != kSharedStateVersion) {
    raise_error({ErrorCode::kVersionMismatch,
                 "Shared memory was set up by another version of the library.",
                 "Restart the server."});
  }
  return anchor;
}

const Attachment& attachment() {
  static Attachment attached{};
  if (attached.server != nullptr) {
    return attached;
  }
  const Anchor anchor = find_or_create_area();
  LWLockRegisterTranche(anchor.tranche, kName);
  MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
  dsa_area* area = dsa_attach(anchor.area);
  const auto databases = dshash_parameters_for<DatabaseState>(anchor.tranche);
  const auto words = dshash_parameters_for<WordEntry>(anchor.tranche);
  attached.databases = dshash_attach(area, &databases, anchor.databases, nullptr);
  attached.words = dshash_attach(area, &words, anchor.words, nullptr);
  attached.server = static_cast<ServerState*>(dsa_get_address(area, anchor.server));
  dsa_pin_mapping(area);
  MemoryContextSwitchTo(caller);
  return attached;
}

template <typename Entry>
Entry& find_or_add(dshash_table* table, const decltype(Entry::key)& key, bool& found) {
  auto* entry = static_cast<Entry*>(dshash_find_or_insert(table, &key, &found));
  if (!found) {
    new (entry) Entry{};
    entry->key = key;
  }
  dshash_release_lock(table, entry);
  return *entry;
}

// Nobody is connected to a dropped database, so nobody points at its entry.
void forget_dropped_databases(dshash_table* table) {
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
  for (int i = 0; i < list_length(known); ++i) {
    const Oid database = list_nth_oid(known, i);
    if (!SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(database))) {
      dshash_delete_key(table, &database);
    }
  }
  list_free(known);
}

}  // namespace

ServerState& server_state() { return *attachment().server; }

DatabaseState& database_state() {
  static DatabaseState* state = nullptr;
  if (state == nullptr) {
    bool found = false;
    state = &find_or_add<DatabaseState>(attachment().databases, MyDatabaseId, found);
    if (!found) {
      forget_dropped_databases(attachment().databases);
    }
  }
  return *state;
}

std::atomic<Counter>& counter_of(const Layout& layout, Worker worker) {
  bool found = false;
  return find_or_add<WordEntry>(attachment().words, {layout, worker}, found).word;
}

void copy_text(Text& target, const char* source) {
  const int length = pg_mbcliplen(source, static_cast<int>(std::strlen(source)),
                                  static_cast<int>(target.size()) - 1);
  strlcpy(target.data(), source, length + 1);
}

}  // namespace idgen::pg
