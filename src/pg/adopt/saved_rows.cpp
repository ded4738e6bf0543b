#include "pg/adopt/saved_rows.h"

#include <algorithm>
#include <utility>

#include "pg/adopt/own.h"
#include "pg/base/nodes.h"
#include "pg/base/subtransaction.h"

extern "C" {
#include "catalog/indexing.h"
#include "catalog/pg_am.h"
#include "utils/resowner.h"
#include "utils/typcache.h"
}

namespace idgen::pg {
namespace {

// Both are of this transaction.
List* saved_tables = NIL;
ResourceOwner owner_of_files = nullptr;

void on_transaction_end(XactEvent event, void* /*argument*/) {
  if (owner_of_files != nullptr &&
      (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)) {
    // Again, since a rollback to a savepoint may have undone this, and not the changes to the rows.
    for (const SavedRows* saved : items<SavedRows>(saved_tables)) {
      saved->lower_frozen_xid();
    }
    // As after an error. Closing a file would first write to it, which may be what has failed.
    for (const auto phase :
         {RESOURCE_RELEASE_BEFORE_LOCKS, RESOURCE_RELEASE_LOCKS, RESOURCE_RELEASE_AFTER_LOCKS}) {
      ResourceOwnerRelease(owner_of_files, phase, false, false);
    }
    ResourceOwnerDelete(owner_of_files);
  }
  saved_tables = NIL;
  owner_of_files = nullptr;
}

// Down to the fields of composite types, which say how to read a saved value.
List* types_of(TupleDesc columns) {  // NOLINT(misc-no-recursion): it checks the stack
  check_stack_depth();
  CHECK_FOR_INTERRUPTS();
  List* types = lappend_oid(NIL, columns->natts);
  for (int i = 0; i < columns->natts; ++i) {
    for (Oid type = TupleDescAttr(columns, i)->atttypid; type != InvalidOid;) {
      type = getBaseType(type);
      types = lappend_oid(types, type);
      if (get_typ_typrelid(type) != InvalidOid) {
        types = list_concat(types, types_of(lookup_rowtype_tupdesc_copy(type, -1)));
      }
      type =
          std::max({get_element_type(type), get_range_subtype(type), get_multirange_range(type)});
    }
    types = lappend_oid(types, InvalidOid);
  }
  return types;
}

SavedRows& begin_saving(Relation table) {
  static bool is_registered = false;
  if (!std::exchange(is_registered, true)) {
    RegisterXactCallback(on_transaction_end, nullptr);
  }
  if (owner_of_files == nullptr) {
    owner_of_files = ResourceOwnerCreate(TopTransactionResourceOwner, "idgen saved rows");
  }
  const TransactionId own = GetCurrentTransactionId();
  MemoryContext memory = MemoryContextSwitchTo(TopTransactionContext);
  ResourceOwner owner = std::exchange(CurrentResourceOwner, owner_of_files);
  auto* saved = new (palloc(sizeof(SavedRows))) SavedRows{table->rd_rel->relnamespace,
                                                          table->rd_rel->relname,
                                                          own,
                                                          CreateTupleDescCopy(table->rd_att),
                                                          types_of(table->rd_att),
                                                          own,
                                                          InvalidTransactionId,
                                                          BufFileCreateTemp(false),
                                                          InvalidOid};
  saved_tables = lcons(saved, saved_tables);
  CurrentResourceOwner = owner;
  MemoryContextSwitchTo(memory);
  return *saved;
}

void write_record(SavedRows& saved, RowRecord record) {
  for (const TransactionId xid : {record.xmin, record.xmax}) {
    if (TransactionIdIsNormal(xid) && TransactionIdPrecedes(xid, saved.oldest)) {
      saved.oldest = xid;
    }
  }
  BufFileWrite(saved.file, &record, sizeof record);
}

// With the values from the TOAST table, which the rewrite replaces. Null if vacuum has removed one:
// it can know better than this session that no snapshot sees the row.
HeapTuple flattened(TupleDesc columns, TupleTableSlot* row) {
  slot_getallattrs(row);
  for (int i = 0; i < columns->natts; ++i) {
    row->tts_isnull[i] = row->tts_isnull[i] || TupleDescAttr(columns, i)->attisdropped;
  }
  HeapTuple flat = nullptr;
  const auto flatten = [&] {
    flat = toast_build_flattened_tuple(columns, row->tts_values, row->tts_isnull);
  };
  if (!HeapTupleHasExternal(ExecFetchSlotHeapTuple(row, false, nullptr))) {
    flatten();
  } else if (ErrorData* error = in_subtransaction(OnSuccess::kRollBack, flatten)) {
    if (error->sqlerrcode != ERRCODE_DATA_CORRUPTED) {
      ReThrowError(error);
    }
    FreeErrorData(error);
  }
  return flat;
}

void write_deleted(SavedRows& saved, TupleTableSlot* row, RowRecord record) {
  if (HeapTuple flat = flattened(saved.columns, row)) {
    record.size = flat->t_len;
    write_record(saved, record);
    BufFileWrite(saved.file, flat->t_data, flat->t_len);
    heap_freetuple(flat);
  }
}

void save_versions(Relation table, SavedRows& saved) {
  const TransactionId horizon = GetOldestNonRemovableTransactionId(table);
  TupleTableSlot* row = table_slot_create(table, nullptr);
  TableScanDesc scan = table_beginscan_strat(table, SnapshotAny, 0, nullptr, /*allow_strat=*/true,
                                             /*allow_sync=*/false);
  RowRecord run{};
  while (table_scan_getnextslot(scan, ForwardScanDirection, row)) {
    CHECK_FOR_INTERRUPTS();
    HeapTuple tuple = ExecFetchSlotHeapTuple(row, false, nullptr);
    const Buffer page = reinterpret_cast<HeapScanDesc>(scan)->rs_cbuf;
    LockBuffer(page, BUFFER_LOCK_SHARE);
    const HTSV_Result state = HeapTupleSatisfiesVacuum(tuple, horizon, page);
    LockBuffer(page, BUFFER_LOCK_UNLOCK);
    const TransactionId xmin = HeapTupleHeaderGetXmin(tuple->t_data);

    if (state == HEAPTUPLE_LIVE || state == HEAPTUPLE_INSERT_IN_PROGRESS) {
      if (xmin != run.xmin || run.size == UINT32_MAX) {
        write_record(saved, std::exchange(run, {xmin, InvalidTransactionId, 0, 0}));
      }
      ++run.size;
    } else if (state == HEAPTUPLE_DEAD) {
      advance_conflict_horizon(tuple->t_data, &saved.removed);
    } else if (!TransactionIdIsCurrentTransactionId(xmin)) {
      write_deleted(saved, row,
                    {xmin, HeapTupleHeaderGetUpdateXid(tuple->t_data), 0,
                     ItemPointerEquals(&tuple->t_self, &tuple->t_data->t_ctid) ? 0U : 1U});
    }
  }
  write_record(saved, run);
  table_endscan(scan);
  ExecDropSingleTupleTableSlot(row);
}

}  // namespace

void SavedRows::rewind() const {
  if (BufFileSeek(file, 0, 0, SEEK_SET) != 0) {
    elog(ERROR, "could not rewind the saved row versions");
  }
}

bool SavedRows::read(RowRecord& record, StringInfo buffer) const {
  if (BufFileRead(file, &record, sizeof record) != sizeof record) {
    return false;
  }
  const std::uint32_t bytes = record.xmax != InvalidTransactionId ? record.size : 0;
  enlargeStringInfo(buffer, static_cast<int>(bytes));
  if (BufFileRead(file, buffer->data, bytes) != bytes) {
    elog(ERROR, "could not read a saved row version");
  }
  return true;
}

void SavedRows::lower_frozen_xid() const {
  HeapTuple row = SearchSysCacheCopy1(RELOID, restored_to);
  auto* form = row != nullptr ? reinterpret_cast<Form_pg_class>(GETSTRUCT(row)) : nullptr;
  if (form != nullptr && TransactionIdPrecedes(oldest, form->relfrozenxid)) {
    Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
    form->relfrozenxid = oldest;
    CatalogTupleUpdate(catalog, &row->t_self, row);
    table_close(catalog, RowExclusiveLock);
    CommandCounterIncrement();
  }
}

bool is_heap(Relation table) {
  return table->rd_rel->relam == HEAP_TABLE_AM_OID &&
         (table->rd_rel->relkind == RELKIND_RELATION || table->rd_rel->relkind == RELKIND_MATVIEW);
}

SavedRows* take_saved_rows(Relation table) {
  for (SavedRows* saved : items<SavedRows>(saved_tables)) {
    if (saved->restored_to == InvalidOid && saved->schema == table->rd_rel->relnamespace &&
        namestrcmp(&saved->name, RelationGetRelationName(table)) == 0 &&
        TransactionIdIsCurrentTransactionId(saved->saved_by)) {
      if (!equal(types_of(saved->columns), saved->types)) {
        elog(ERROR, "a type in \"%s\" was altered since its rows were saved",
             RelationGetRelationName(table));
      }
      saved->restored_to = table->rd_id;
      return saved;
    }
  }
  return nullptr;
}

IDGEN_SQL_FUNCTION(idgen_save_row_versions) {
  Relation table = open_own(PG_GETARG_OID(0));
  // Either lock keeps writes out.
  const bool is_view = table->rd_rel->relkind == RELKIND_MATVIEW;
  LockRelation(table, is_view ? ShareUpdateExclusiveLock : AccessExclusiveLock);
  if (is_heap(table)) {
    // Both would copy the rows in another order.
    set_until_commit("synchronize_seqscans", "off");
    set_until_commit("max_parallel_workers_per_gather", "0");
    save_versions(table, begin_saving(table));
  }
  relation_close(table, NoLock);
  PG_RETURN_VOID();
}

}  // namespace idgen::pg
