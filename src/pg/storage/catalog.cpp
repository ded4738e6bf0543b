#include "pg/storage/catalog.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

namespace idgen::pg {
namespace {

// The library serves every version of the SQL objects from this one up to its own.
constexpr const char* kOldestSqlVersion = "0.1.0";

constexpr auto kRelationNames = std::to_array<std::pair<const char*, Oid Relations::*>>({
    {"checkpoint", &Relations::checkpoint},
    {"spare_checkpoint", &Relations::spare_checkpoint},
    {"seal_epoch", &Relations::seal_epoch},
    {"seal_shape", &Relations::seal_shape},
    {"stored_layout", &Relations::stored_layout},
    {"lease", &Relations::lease},
    {"registry_era", &Relations::registry_era},
});

Relations cached{};
bool cache_valid = false;
std::array<void (*)(), 4> listeners{};

std::array<long, 3> version_parts(const char* version) {
  std::array<long, 3> parts{};
  for (long& part : parts) {
    char* end = nullptr;
    part = std::strtol(version, &end, 10);
    version = *end == '.' ? end + 1 : end;
  }
  return parts;
}

// Null if the extension is not installed.
const char* installed_version() {
  Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
  ScanKeyData key;
  ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
              CStringGetDatum("idgen"));
  SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, nullptr, 1, &key);
  const char* version = nullptr;
  if (HeapTuple row = systable_getnext(scan)) {
    version =
        TextDatumGetCString(column(extensions, row, Anum_pg_extension_extversion).value_or(0));
  }
  systable_endscan(scan);
  table_close(extensions, AccessShareLock);
  return version;
}

Result<> check_version() {
  const char* version = installed_version();
  if (version == nullptr) {
    return Error{ErrorCode::kStateDamaged, "The extension is not installed in this database.",
                 "Run CREATE EXTENSION idgen."};
  }
  const auto installed = version_parts(version);
  if (installed < version_parts(kOldestSqlVersion) || installed > version_parts(IDGEN_VERSION)) {
    return Error{ErrorCode::kVersionMismatch,
                 psprintf("The library is version %s, and the extension in this database is %s.",
                          IDGEN_VERSION, version)};
  }
  return {};
}

Result<> load_cache() {
  if (const auto fits = check_version(); !fits) {
    return fits;
  }
  const Oid schema = get_namespace_oid("idgen", true);
  for (const auto& [name, member] : kRelationNames) {
    cached.*member = get_relname_relid(name, schema);
    if (cached.*member == InvalidOid) {
      return Error{ErrorCode::kStateDamaged, psprintf("idgen.%s is missing.", name)};
    }
  }
  return {};
}

// InvalidOid stands for all relations.
void invalidate_caches(Datum /*argument*/, Oid relation) {
  if (relation != InvalidOid && relation != cached.checkpoint && relation != cached.stored_layout &&
      relation != cached.lease) {
    return;
  }
  cache_valid = false;
  for (const auto listener : listeners) {
    if (listener != nullptr) {
      listener();
    }
  }
}

// A backend has room for ten relcache callbacks, shared by PostgreSQL and all its extensions, and
// one more is fatal. So idgen takes one, and passes it on to its listeners.
void watch_relations() {
  static bool watching = false;
  if (!std::exchange(watching, true)) {
    CacheRegisterRelcacheCallback(invalidate_caches, 0);
  }
}

}  // namespace

Result<Relations> find_relations() {
  watch_relations();
  // The lookups can take in an invalidation of what they have just found.
  while (!cache_valid) {
    const auto invalidations = SharedInvalidMessageCounter;
    if (const auto loaded = load_cache(); !loaded) {
      return loaded.error();
    }
    cache_valid = invalidations == SharedInvalidMessageCounter;
  }
  return cached;
}

Relations relations() { return value_or_raise(find_relations()); }

void on_extension_change(void (*listener)()) {
  watch_relations();
  auto* slot = std::ranges::find_if(
      listeners, [&](auto known) { return known == nullptr || known == listener; });
  IDGEN_ASSERT(slot != listeners.end());
  *slot = listener;
}

Relation try_open(Oid relation, LOCKMODE mode) {
  if (!ConditionalLockRelationOid(relation, mode)) {
    return nullptr;
  }
  Relation opened = try_relation_open(relation, NoLock);
  if (opened == nullptr) {
    UnlockRelationOid(relation, mode);
  }
  return opened;
}

Result<> check_logged(Relation relation) {
  if (RelationIsPermanent(relation)) {
    return {};
  }
  const char* name = RelationGetRelationName(relation);
  const bool is_sequence = relation->rd_rel->relkind == RELKIND_SEQUENCE;
  return Error{
      ErrorCode::kStateDamaged, psprintf("idgen.%s is unlogged, so a crash would lose it.", name),
      psprintf("Run ALTER %s idgen.%s SET LOGGED.", is_sequence ? "SEQUENCE" : "TABLE", name)};
}

Result<> check_no_index(Relation table) {
  if (RelationGetIndexList(table) == NIL) {
    return {};
  }
  return Error{ErrorCode::kStateDamaged,
               psprintf("idgen.%s has an index, which idgen would not keep up to date.",
                        RelationGetRelationName(table)),
               "Drop the index."};
}

Result<> check_table(Relation table, std::initializer_list<Oid> types) {
  TupleDesc shape = RelationGetDescr(table);
  int index = 0;
  for (const Oid type : types) {
    if (index == shape->natts || TupleDescAttr(shape, index++)->atttypid != type) {
      return Error{ErrorCode::kStateDamaged,
                   psprintf("idgen.%s has other columns.", RelationGetRelationName(table))};
    }
  }
  const auto logged = check_logged(table);
  return logged ? check_no_index(table) : logged;
}

void require_table_shape(Relation table, std::initializer_list<Oid> types) {
  value_or_raise(check_table(table, types));
}

void append_durably(Relation table, HeapTuple row) {
  heap_insert(table, row, GetCurrentCommandId(true), HEAP_INSERT_FROZEN | HEAP_INSERT_NO_LOGICAL,
              nullptr);
  XLogFlush(XactLastRecEnd);
}

}  // namespace idgen::pg
