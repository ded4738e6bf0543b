#include "pg/storage/catalog.h"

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

std::optional<Error> version_problem() {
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
  return std::nullopt;
}

std::optional<Error> load_cache() {
  if (auto problem = version_problem()) {
    return problem;
  }
  const Oid schema = get_namespace_oid("idgen", true);
  for (const auto& [name, member] : kRelationNames) {
    cached.*member = get_relname_relid(name, schema);
    if (cached.*member == InvalidOid) {
      return Error{ErrorCode::kStateDamaged, psprintf("idgen.%s is missing.", name)};
    }
  }
  return std::nullopt;
}

void invalidate_cache(Datum /*argument*/, Oid relation) {
  if (invalidates_extension(relation)) {
    cache_valid = false;
  }
}

}  // namespace

std::optional<Error> find_relations(Relations& relations) {
  static bool watching = false;
  if (!std::exchange(watching, true)) {
    CacheRegisterRelcacheCallback(invalidate_cache, 0);
  }
  // The lookups can take in an invalidation of what they have just found.
  while (!cache_valid) {
    const auto invalidations = SharedInvalidMessageCounter;
    if (auto problem = load_cache()) {
      return problem;
    }
    cache_valid = invalidations == SharedInvalidMessageCounter;
  }
  relations = cached;
  return std::nullopt;
}

Relations relations() {
  Relations found{};
  if (const auto problem = find_relations(found)) {
    raise_error(*problem);
  }
  return found;
}

bool invalidates_extension(Oid relation) {
  return relation == InvalidOid || relation == cached.checkpoint ||
         relation == cached.stored_layout || relation == cached.lease;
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

std::optional<Error> unlogged_problem(Relation relation) {
  if (RelationIsPermanent(relation)) {
    return std::nullopt;
  }
  const char* name = RelationGetRelationName(relation);
  const bool is_sequence = relation->rd_rel->relkind == RELKIND_SEQUENCE;
  return Error{
      ErrorCode::kStateDamaged, psprintf("idgen.%s is unlogged, so a crash would lose it.", name),
      psprintf("Run ALTER %s idgen.%s SET LOGGED.", is_sequence ? "SEQUENCE" : "TABLE", name)};
}

std::optional<Error> index_problem(Relation table) {
  if (RelationGetIndexList(table) == NIL) {
    return std::nullopt;
  }
  return Error{ErrorCode::kStateDamaged,
               psprintf("idgen.%s has an index, which idgen would not keep up to date.",
                        RelationGetRelationName(table)),
               "Drop the index."};
}

std::optional<Error> table_problem(Relation table, std::initializer_list<Oid> types) {
  TupleDesc shape = RelationGetDescr(table);
  int index = 0;
  for (const Oid type : types) {
    if (index == shape->natts || TupleDescAttr(shape, index++)->atttypid != type) {
      return Error{ErrorCode::kStateDamaged,
                   psprintf("idgen.%s has other columns.", RelationGetRelationName(table))};
    }
  }
  const auto unlogged = unlogged_problem(table);
  return unlogged ? unlogged : index_problem(table);
}

void require_table_shape(Relation table, std::initializer_list<Oid> types) {
  if (const auto problem = table_problem(table, types)) {
    raise_error(*problem);
  }
}

void append_durably(Relation table, HeapTuple row) {
  heap_insert(table, row, GetCurrentCommandId(true), HEAP_INSERT_FROZEN | HEAP_INSERT_NO_LOGICAL,
              nullptr);
  XLogFlush(XactLastRecEnd);
}

}  // namespace idgen::pg
