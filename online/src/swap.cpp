// Exchanges the storage of two tables of the same shape: heap, TOAST table and indexes. Only
// catalog rows change, so a rollback or a crash undoes it.
//
// This follows swap_relation_files() in PostgreSQL's cluster.c, with its TOAST swap "by links",
// and differs from it in these ways:
// - The indexes are exchanged, not rebuilt.
// - Both tables stay usable, so each heap takes its relfrozenxid and relminmxid along.
// - Access method, persistence and owner must be equal, and are not exchanged.
// - The relcache is not told which files are new in this transaction. It would use that to skip
//   WAL under wal_level = minimal, which is refused here.
#include <utility>

#include "compat.h"
#include "pg/base/compat.h"
#include "tables.h"

namespace idgen::online {
namespace {

bool same_kind(Relation one, Relation other) {
  return one->rd_rel->relam == other->rd_rel->relam &&
         one->rd_rel->relpersistence == other->rd_rel->relpersistence &&
         one->rd_rel->relowner == other->rd_rel->relowner;
}

// The options of an operator class, such as a signature's length, decide what the pages hold.
bool same_class_options(Relation one, Relation other, int column) {
  const auto number = static_cast<AttrNumber>(column + 1);
  const Datum options = get_attoptions(RelationGetRelid(one), number);
  const Datum other_options = get_attoptions(RelationGetRelid(other), number);
  return options == 0 || other_options == 0 ? options == other_options
                                            : datum_image_eq(options, other_options, false, -1);
}

// Whether both would hold the same entries for the same rows. Uniqueness does not show in an
// index's pages, and a twin's indexes lack it: while it catches up, its rows are of different ages.
bool same_index(Relation one, Relation other) {
  const FormData_pg_index& index = *one->rd_index;
  const FormData_pg_index& other_index = *other->rd_index;
  if (!same_kind(one, other) || !index.indisvalid || !other_index.indisvalid ||
      index.indnatts != other_index.indnatts || index.indnkeyatts != other_index.indnkeyatts) {
    return false;
  }
  for (int i = 0; i < index.indnatts; ++i) {
    if (index.indkey.values[i] != other_index.indkey.values[i] ||
        TupleDescAttr(one->rd_att, i)->atttypid != TupleDescAttr(other->rd_att, i)->atttypid) {
      return false;
    }
  }
  for (int i = 0; i < index.indnkeyatts; ++i) {
    if (one->rd_opfamily[i] != other->rd_opfamily[i] ||
        one->rd_opcintype[i] != other->rd_opcintype[i] ||
        one->rd_indcollation[i] != other->rd_indcollation[i] ||
        one->rd_indoption[i] != other->rd_indoption[i] || !same_class_options(one, other, i)) {
      return false;
    }
  }
  return equal(RelationGetIndexExpressions(one), RelationGetIndexExpressions(other)) &&
         equal(RelationGetIndexPredicate(one), RelationGetIndexPredicate(other));
}

bool same_index(Oid one, Oid other) {
  Relation index = index_open(one, AccessExclusiveLock);
  Relation other_index = index_open(other, AccessExclusiveLock);
  const bool same = same_index(index, other_index);
  index_close(other_index, NoLock);
  index_close(index, NoLock);
  return same;
}

// The tablespace goes with the file, so among equal indexes it decides.
Oid best_match(Oid index, const List* candidates) {
  Oid match = InvalidOid;
  for (int i = 0; i < list_length(candidates); ++i) {
    const Oid candidate = list_nth_oid(candidates, i);
    if (same_index(index, candidate) &&
        (!OidIsValid(match) || get_rel_tablespace(candidate) == get_rel_tablespace(index))) {
      match = candidate;
    }
  }
  return match;
}

// For each of the table's indexes in turn, an index of the other table that is like it.
List* matching_indexes(Relation table, const List* indexes, Relation other) {
  List* unmatched = RelationGetIndexList(other);
  if (list_length(indexes) != list_length(unmatched)) {
    raise_shapes_differ(table, other, "The number of indexes differs.");
  }
  List* matches = NIL;
  for (int i = 0; i < list_length(indexes); ++i) {
    const Oid index = list_nth_oid(indexes, i);
    const Oid match = best_match(index, unmatched);
    if (!OidIsValid(match)) {
      raise_shapes_differ(table, other,
                          psprintf("Index \"%s\" has no counterpart.", get_rel_name(index)));
    }
    matches = lappend_oid(matches, match);
    unmatched = list_delete_oid(unmatched, match);
  }
  return matches;
}

HeapTuple class_row_of(Oid relation) {
  HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relation));
  if (row == nullptr) {
    elog(ERROR, "cache lookup failed for relation %u", relation);
  }
  return row;
}

// Before PostgreSQL 17 an open file belongs to one relcache entry, and the entry that is rebuilt
// second would be left with a pointer to a file that the first has taken and closed.
void close_files(Oid relation) {
  Relation opened = relation_open(relation, NoLock);
  RelationCloseSmgr(opened);
  relation_close(opened, NoLock);
}

// Exchanges the files of two heaps or two indexes, and all that pg_class says about their content.
void swap_files(Oid one, Oid other) {
  Relation pg_class = table_open(RelationRelationId, RowExclusiveLock);
  HeapTuple row = class_row_of(one);
  HeapTuple other_row = class_row_of(other);
  FormData_pg_class& a = *reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
  FormData_pg_class& b = *reinterpret_cast<Form_pg_class>(GETSTRUCT(other_row));
  std::swap(a.relfilenode, b.relfilenode);
  std::swap(a.reltablespace, b.reltablespace);
  std::swap(a.reltoastrelid, b.reltoastrelid);
  std::swap(a.relfrozenxid, b.relfrozenxid);
  std::swap(a.relminmxid, b.relminmxid);
  std::swap(a.relpages, b.relpages);
  std::swap(a.reltuples, b.reltuples);
  std::swap(a.relallvisible, b.relallvisible);
#if PG_VERSION_NUM >= 180000
  std::swap(a.relallfrozen, b.relallfrozen);
#endif
  CatalogTupleUpdate(pg_class, &row->t_self, row);
  CatalogTupleUpdate(pg_class, &other_row->t_self, other_row);
  table_close(pg_class, RowExclusiveLock);

  InvokeObjectPostAlterHookArg(RelationRelationId, one, 0, InvalidOid, true);
  InvokeObjectPostAlterHookArg(RelationRelationId, other, 0, InvalidOid, true);
  close_files(one);
  close_files(other);
}

void rename_toast(Oid toast, const char* name) {
  if (OidIsValid(toast)) {
    RenameRelationInternal(toast, name, /*is_internal=*/true, /*is_index=*/false);
    RenameRelationInternal(toast_get_valid_index(toast, AccessExclusiveLock),
                           psprintf("%s_index", name), /*is_internal=*/true, /*is_index=*/true);
    CommandCounterIncrement();
  }
}

// Makes a TOAST table a part of its new table, under the name that PostgreSQL would give it.
void hand_over_toast(Oid toast, Oid table) {
  if (!OidIsValid(toast)) {
    return;
  }
  if (deleteDependencyRecordsFor(RelationRelationId, toast, false) != 1) {
    elog(ERROR, "TOAST table %u depends on more than its table", toast);
  }
  const ObjectAddress part{RelationRelationId, toast, 0};
  const ObjectAddress whole{RelationRelationId, table, 0};
  recordDependencyOn(&part, &whole, DEPENDENCY_INTERNAL);
  rename_toast(toast, psprintf("pg_toast_%u", table));
}

// Returns the table's TOAST table, if it has one.
Oid take_for_swap(Relation table) {
  CheckTableNotInUse(table, "swap the storage of");
  const Oid toast = table->rd_rel->reltoastrelid;
  if (OidIsValid(toast)) {
    LockRelationOid(toast, AccessExclusiveLock);
  }
  return toast;
}

}  // namespace

// _swap_storage(tbl regclass, other regclass)
IDGEN_SQL_FUNCTION(idgen_online_swap_storage) {
  const Oid table_id = PG_GETARG_OID(0);
  const Oid other_id = PG_GETARG_OID(1);
  if (!XLogIsNeeded()) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot swap storage while wal_level is minimal"));
  }
  Relation table = open_table(table_id, AccessExclusiveLock);
  Relation other = open_table(other_id, AccessExclusiveLock);
  const Oid toast = take_for_swap(table);
  const Oid other_toast = take_for_swap(other);

  check_same_columns(table, other, Widening::forbidden);
  if (!same_kind(table, other)) {
    raise_shapes_differ(table, other, "The owner or the persistence differs.");
  }
  const List* indexes = RelationGetIndexList(table);
  const List* matches = NIL;
  // Reading an index's expressions evaluates their constant parts.
  run_as_owner(table, [&] { matches = matching_indexes(table, indexes, other); });
  table_close(other, NoLock);
  table_close(table, NoLock);

  swap_files(table_id, other_id);
  for (int i = 0; i < list_length(indexes); ++i) {
    swap_files(list_nth_oid(indexes, i), list_nth_oid(matches, i));
  }
  CommandCounterIncrement();

  rename_toast(toast, psprintf("pg_toast_leaving_%u", table_id));
  hand_over_toast(other_toast, table_id);
  hand_over_toast(toast, other_id);
  PG_RETURN_VOID();
}

// _cancel_on_standbys(tbl regclass, horizon xid8). A standby that gives no feedback may run queries
// older than the twin's rows.
IDGEN_SQL_FUNCTION(idgen_online_cancel_on_standbys) {
  Relation table = open_table(PG_GETARG_OID(0), AccessShareLock);
  pg::cancel_on_standbys(table, PG_GETARG_FULLTRANSACTIONID(1));
  table_close(table, NoLock);
  PG_RETURN_VOID();
}

}  // namespace idgen::online
