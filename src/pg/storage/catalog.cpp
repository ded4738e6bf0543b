#include "pg/storage/catalog.h"

#include <array>
#include <cstdlib>
#include <utility>

namespace idgen::pg {
namespace {

// The library serves every version of the SQL objects from this one up to its own.
constexpr const char* kOldestSqlVersion = "0.1.0";

struct Member {
  const char* name;
  Oid Relations::*oid;
  char kind;
};

constexpr auto kMembers = std::to_array<Member>({
    {"checkpoint", &Relations::checkpoint, RELKIND_SEQUENCE},
    {"spare_checkpoint", &Relations::spare_checkpoint, RELKIND_SEQUENCE},
    {"seal_epoch", &Relations::frozen_epoch, RELKIND_SEQUENCE},
    {"seal_shape", &Relations::frozen_shape, RELKIND_SEQUENCE},
    {"stored_layout", &Relations::stored_layout, RELKIND_RELATION},
    {"lease", &Relations::lease, RELKIND_RELATION},
    {"registry_era", &Relations::registry_era, RELKIND_RELATION},
});

Relations cached{};
bool cache_valid = false;
std::array<void (*)(), 4> listeners{};
void (*listener_to_all)() = nullptr;

std::array<long, 3> version_parts(const char* version) {
  std::array<long, 3> parts{};
  for (long& part : parts) {
    char* end = nullptr;
    part = std::strtol(version, &end, 10);
    version = *end == '.' ? end + 1 : end;
  }
  return parts;
}

struct Extension {
  const char* version;          // null if it is not installed
  std::span<const Oid> dumped;  // the relations whose contents dumps carry
};

Extension read_extension() {
  Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
  ScanKeyData key;
  ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
              CStringGetDatum("idgen"));
  SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, nullptr, 1, &key);
  Extension found{};
  if (HeapTuple row = systable_getnext(scan)) {
    found.version =
        TextDatumGetCString(column(extensions, row, Anum_pg_extension_extversion).value_or(0));
    if (const auto dumped = column(extensions, row, Anum_pg_extension_extconfig)) {
      ArrayType* oids = DatumGetArrayTypePCopy(*dumped);
      found.dumped = {reinterpret_cast<const Oid*>(ARR_DATA_PTR(oids)),
                      static_cast<std::size_t>(ArrayGetNItems(ARR_NDIM(oids), ARR_DIMS(oids)))};
    }
  }
  systable_endscan(scan);
  table_close(extensions, AccessShareLock);
  return found;
}

Result<> load_cache() {
  const auto [version, dumped] = read_extension();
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
  const Oid schema = get_namespace_oid("idgen", true);
  for (const auto& [name, oid, kind] : kMembers) {
    cached.*oid = get_relname_relid(name, schema);
    if (get_rel_relkind(cached.*oid) != kind) {
      return Error{ErrorCode::kStateDamaged,
                   psprintf("idgen.%s is missing, or is not a %s.", name,
                            kind == RELKIND_SEQUENCE ? "sequence" : "table")};
    }
  }
  const Oid lead = get_relname_relid("_checkpoint_lead", schema);
  cached.checkpoint_lead = std::ranges::count(dumped, lead) > 0 ? lead : InvalidOid;
  // The library writes these relations with no check of privileges. If an ordinary role owns the
  // schema, it can put another in its place; but only the extension's script can list a relation.
  if (std::ranges::count(dumped, cached.checkpoint) == 0) {
    return Error{ErrorCode::kStateDamaged, "The schema idgen is not the extension's own."};
  }
  return {};
}

// InvalidOid stands for all relations. While ours are unknown, any could be one of them.
void invalidate_caches(Datum /*argument*/, Oid relation) {
  if (listener_to_all != nullptr) {
    listener_to_all();
  }
  const auto is_it = [&](const Member& member) { return cached.*member.oid == relation; };
  if (cache_valid && relation != InvalidOid && std::ranges::none_of(kMembers, is_it)) {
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
    IDGEN_TRY(load_cache());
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

void on_any_change(void (*listener)()) {
  watch_relations();
  IDGEN_ASSERT(listener_to_all == nullptr || listener_to_all == listener);
  listener_to_all = listener;
}

Oid find_function(const char* name, std::initializer_list<Oid> types) {
  const Oid function = GetSysCacheOid3(
      PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
      PointerGetDatum(buildoidvector(types.begin(), static_cast<int>(types.size()))),
      ObjectIdGetDatum(get_rel_namespace(relations().stored_layout)));
  if (function == InvalidOid) {
    raise_error({ErrorCode::kStateDamaged, psprintf("idgen.%s() is missing.", name)});
  }
  return function;
}

bool calls_only_as_owner(FunctionCallInfo call) {
  HeapTuple function = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->flinfo->fn_oid));
  IDGEN_ASSERT(function != nullptr);
  bool is_public = false;
  const Datum grants = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_proacl, &is_public);
  if (is_public || superuser()) {
    return false;
  }
  Acl* acl = DatumGetAclP(grants);
  return std::none_of(ACL_DAT(acl), ACL_DAT(acl) + ACL_NUM(acl), [](const AclItem& item) {
    return item.ai_grantee == ACL_ID_PUBLIC || (item.ai_grantee != ROLE_PG_DATABASE_OWNER &&
                                                has_privs_of_role(GetUserId(), item.ai_grantee));
  });
}

Result<Relation> try_open(Oid relation, LOCKMODE mode) {
  if (ConditionalLockRelationOid(relation, mode)) {
    if (Relation opened = try_relation_open(relation, NoLock)) {
      return opened;
    }
    UnlockRelationOid(relation, mode);
  }
  const char* name = get_rel_name(relation);
  return Error{ErrorCode::kBusy, name != nullptr ? psprintf("idgen.%s is locked.", name)
                                                 : "A relation of idgen has been dropped."};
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
  IDGEN_TRY(check_logged(table));
  return check_no_index(table);
}

// PostgreSQL inserts frozen rows only into storage that the same transaction made, since they break
// snapshots and outlive a rollback. Both are wanted here. It is safe because the row is whole when
// it appears, the record is an ordinary heap insert, and nothing that a rollback would remove
// belongs to it: the table has no index, and the row is too short for TOAST. Vacuum goes by the
// row's frozen bits and never looks its transaction up.
void append_durably(Relation table, HeapTuple row) {
  IDGEN_ASSERT(RelationIsPermanent(table) && check_no_index(table));
  IDGEN_ASSERT(row->t_len <= TOAST_TUPLE_THRESHOLD);
  heap_insert(table, row, GetCurrentCommandId(true), HEAP_INSERT_FROZEN | HEAP_INSERT_NO_LOGICAL,
              nullptr);
  XLogFlush(XactLastRecEnd);
}

}  // namespace idgen::pg
