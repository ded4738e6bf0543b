#include "pg/backdate/key_lookup.h"

#include <span>

#include "pg/base/compat.h"

extern "C" {
#include "catalog/pg_inherits.h"
#include "catalog/pg_opfamily.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/partcache.h"
}

namespace idgen::pg {
namespace {

// A whole B-tree that begins with the column.
Relation open_index(Relation table, AttrNumber column) {
  List* indexes = RelationGetIndexList(table);
  for (int i = 0; i < list_length(indexes); ++i) {
    Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);
    if (index->rd_index->indisvalid && index->rd_index->indkey.values[0] == column &&
        index->rd_opfamily[0] == INTEGER_BTREE_FAM_OID &&
        heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr)) {
      return index;
    }
    index_close(index, AccessShareLock);
  }
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("table \"%s\" has no index that begins with column \"%s\"",
                 RelationGetRelationName(table), get_attname(table->rd_id, column, false)),
          errhint("Add the primary key before the import: it tells which IDs are taken."));
}

bool index_has_key(Relation table, AttrNumber column, std::int64_t key) {
  Relation index = open_index(table, column);
  SnapshotData dirty{};
  InitDirtySnapshot(dirty);
  ScanKeyData condition;
  ScanKeyInit(&condition, 1, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(key));
  IndexScanDesc scan = begin_index_scan(table, index, &dirty, 1);
  index_rescan(scan, &condition, 1, nullptr, 0);
  bool found = false;
  if (index_getnext_tid(scan, ForwardScanDirection) != nullptr) {
    TupleTableSlot* row = table_slot_create(table, nullptr);
    found = index_fetch_heap(scan, row) || index_getnext_slot(scan, ForwardScanDirection, row);
    ExecDropSingleTupleTableSlot(row);
  }
  index_endscan(scan);
  index_close(index, NoLock);
  return found;
}

// Those that could hold the key: one, if the table is partitioned by ranges of it.
List* partitions_for(Relation table, AttrNumber column, std::int64_t key) {
  PartitionKey by = RelationGetPartitionKey(table);
  PartitionDesc partitions = RelationGetPartitionDesc(table, true);
  std::span oids(partitions->oids, partitions->nparts);
  if (!oids.empty() && by->strategy == PARTITION_STRATEGY_RANGE && by->partnatts == 1 &&
      by->partattrs[0] == column && by->partopfamily[0] == INTEGER_BTREE_FAM_OID) {
    Datum value = Int64GetDatum(key);
    bool is_equal = false;
    const int bound = partition_range_datum_bsearch(by->partsupfunc, by->partcollation,
                                                    partitions->boundinfo, 1, &value, &is_equal);
    const int ranged = partitions->boundinfo->indexes[bound + 1];
    const int chosen = ranged >= 0 ? ranged : partitions->boundinfo->default_index;
    oids = chosen >= 0 ? oids.subspan(chosen, 1) : oids.first(0);
  }
  List* result = NIL;
  for (const Oid oid : oids) {
    result = lappend_oid(result, oid);
  }
  return result;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tables are nested.
bool has_key(Oid table, const char* column, std::int64_t key) {
  check_stack_depth();
  Relation opened = table_open(table, AccessShareLock);
  const AttrNumber number = get_attnum(table, column);
  const bool partitioned = opened->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
  bool found = !partitioned && index_has_key(opened, number, key);
  const List* children = partitioned ? partitions_for(opened, number, key)
                                     : find_inheritance_children(table, AccessShareLock);
  table_close(opened, NoLock);
  for (int i = 0; i < list_length(children) && !found; ++i) {
    found = has_key(list_nth_oid(children, i), column, key);
  }
  return found;
}

}  // namespace idgen::pg
