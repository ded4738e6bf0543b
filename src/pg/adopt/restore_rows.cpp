// Puts back what saved_rows.h describes.
#include <cstring>

#include "pg/adopt/own.h"
#include "pg/adopt/saved_rows.h"
#include "pg/base/nodes.h"
#include "pg/base/subtransaction.h"

extern "C" {
#include "access/generic_xlog.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "storage/smgr.h"
}

namespace idgen::pg {
namespace {

// A generic WAL record holds just the bytes that changed. A check of its replay would also compare
// the command IDs, which the heap's own records leave out.
template <typename Change>
void change_page(Relation table, BlockNumber block, BufferAccessStrategy ring,
                 const Change& change) {
  CHECK_FOR_INTERRUPTS();
  const Buffer buffer = ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_NORMAL, ring);
  LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
  if (!PageIsNew(BufferGetPage(buffer))) {
    GenericXLogState* log = GenericXLogStart(table);
    change(GenericXLogRegisterBuffer(
        log, buffer, wal_consistency_checking[RM_GENERIC_ID] ? GENERIC_XLOG_FULL_IMAGE : 0));
    GenericXLogFinish(log);
  }
  UnlockReleaseBuffer(buffer);
}

HeapTupleHeader row_at(Page page, OffsetNumber place) {
  ItemId item = PageGetItemId(page, place);
  return ItemIdIsNormal(item) ? reinterpret_cast<HeapTupleHeader>(PageGetItem(page, item))
                              : nullptr;
}

void set_xmin(HeapTupleHeader row, TransactionId xmin) {
  if (!TransactionIdIsNormal(xmin)) {
    HeapTupleHeaderSetXminFrozen(row);
  } else if (!TransactionIdIsCurrentTransactionId(xmin)) {
    HeapTupleHeaderSetXmin(row, xmin);
    row->t_infomask |= HEAP_XMIN_COMMITTED;
  }
}

// Only an event trigger can have written to the table since the rows were counted. The versions
// that it has updated are passed over, and any rows beyond the count are frozen.
void restore_live_rows(Relation table, const SavedRows& saved) {
  StringInfo skipped = makeStringInfo();
  RowRecord run{};
  const auto next_xmin = [&] {
    while (run.size == 0 || run.xmax != InvalidTransactionId) {
      if (!saved.read(run, skipped)) {
        return FrozenTransactionId;
      }
    }
    --run.size;
    return run.xmin;
  };
  BufferAccessStrategy ring = GetAccessStrategy(BAS_BULKWRITE);
  const BlockNumber blocks = RelationGetNumberOfBlocks(table);
  saved.rewind();
  for (BlockNumber block = 0; block < blocks; ++block) {
    change_page(table, block, ring, [&](Page page) {
      const OffsetNumber last = PageGetMaxOffsetNumber(page);
      for (OffsetNumber place = FirstOffsetNumber; place <= last; ++place) {
        HeapTupleHeader row = row_at(page, place);
        if (row != nullptr && TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row)) &&
            (row->t_infomask & HEAP_UPDATED) == 0) {
          set_xmin(row, next_xmin());
        }
      }
    });
  }
  FreeAccessStrategy(ring);
}

// Casts a saved row to the table's present columns.
List* conversion(TupleDesc old_columns, TupleDesc columns) {
  List* values = NIL;
  for (int i = 0; i < columns->natts; ++i) {
    const auto* column = TupleDescAttr(columns, i);
    const auto* old = i < old_columns->natts ? TupleDescAttr(old_columns, i) : nullptr;
    const auto number = static_cast<AttrNumber>(i + 1);
    Node* value = as_node(makeNullConst(INT4OID, -1, InvalidOid));
    if (old != nullptr && !old->attisdropped && !column->attisdropped) {
      value = as_node(makeVar(1, number, old->atttypid, old->atttypmod, old->attcollation, 0));
      value = coerce_to_target_type(nullptr, value, old->atttypid, column->atttypid,
                                    column->atttypmod, COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
    }
    if (value == nullptr) {
      elog(ERROR, "cannot convert the saved values of column \"%s\"", NameStr(column->attname));
    }
    values =
        lappend(values, makeTargetEntry(reinterpret_cast<Expr*>(value), number, nullptr, false));
  }
  return values;
}

// Logical decoding would report a real delete. An updated version has no link to its successor, so
// it is marked as moved: an old statement that tries to update it fails, and does not pass it over.
void mark_deleted(Relation table, ItemPointerData location, const RowRecord& record) {
  HeapTupleData stored{};
  change_page(table, ItemPointerGetBlockNumber(&location), nullptr, [&](Page page) {
    const OffsetNumber place = ItemPointerGetOffsetNumber(&location);
    HeapTupleHeader row = row_at(page, place);
    set_xmin(row, record.xmin);
    HeapTupleHeaderSetXmax(row, record.xmax);
    row->t_infomask &= ~HEAP_XMAX_INVALID;
    row->t_infomask2 |= HEAP_KEYS_UPDATED;
    if (record.was_updated != 0) {
      HeapTupleHeaderSetMovedPartitions(row);
    }
    stored.t_len = ItemIdGetLength(PageGetItemId(page, place));
    stored.t_data =
        static_cast<HeapTupleHeader>(std::memcpy(palloc(stored.t_len), row, stored.t_len));
  });
  if (HeapTupleHasExternal(&stored)) {
    CommandCounterIncrement();
    heap_toast_delete(table, &stored, false);
  }
}

// Returns the place of the first, which is invalid if there is none. The others follow it.
ItemPointerData append_deleted_rows(Relation table, const SavedRows& saved) {
  ExprContext* context = CreateStandaloneExprContext();
  TupleTableSlot* row = MakeSingleTupleTableSlot(table->rd_att, &TTSOpsVirtual);
  TupleTableSlot* old_row = MakeSingleTupleTableSlot(saved.columns, &TTSOpsHeapTuple);
  ProjectionInfo* convert = ExecBuildProjectionInfo(conversion(saved.columns, table->rd_att),
                                                    context, row, nullptr, nullptr);
  StringInfo bytes = makeStringInfo();
  ItemPointerData first{};
  RelationGetSmgr(table)->smgr_targblock = InvalidBlockNumber;
  saved.rewind();
  for (RowRecord record{}; saved.read(record, bytes);) {
    if (record.xmax == InvalidTransactionId) {
      continue;
    }
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    HeapTupleData version{
        record.size, {}, InvalidOid, reinterpret_cast<HeapTupleHeader>(bytes->data)};
    context->ecxt_scantuple = ExecStoreHeapTuple(&version, old_row, false);
    table_tuple_insert(table, ExecProject(convert), GetCurrentCommandId(true),
                       TABLE_INSERT_SKIP_FSM | TABLE_INSERT_NO_LOGICAL, nullptr);
    first = ItemPointerIsValid(&first) ? first : row->tts_tid;
    mark_deleted(table, row->tts_tid, record);
    MemoryContextSwitchTo(caller);
    ResetExprContext(context);
  }
  ExecDropSingleTupleTableSlot(old_row);
  ExecDropSingleTupleTableSlot(row);
  FreeExprContext(context, true);
  return first;
}

// A deleted version conflicts with nothing, so no constraint is checked.
void index_deleted_rows(Relation table, Oid index_id, ItemPointerData first) {
  Relation index = index_open(index_id, RowExclusiveLock);
  struct Job {
    Relation table;
    IndexInfo* index;
    ItemPointerData first;
  } job{table, BuildIndexInfo(index), first};
  const IndexBuildCallback insert = [](Relation target, ItemPointer row, Datum* values, bool* nulls,
                                       bool /*is_alive*/, void* state) {
    auto* given = static_cast<Job*>(state);
    if (ItemPointerCompare(row, &given->first) >= 0) {
      index_insert(target, values, nulls, row, given->table, UNIQUE_CHECK_NO, false, given->index);
    }
  };
  if (job.index->ii_ReadyForInserts) {
    const BlockNumber start = ItemPointerGetBlockNumber(&first);
    table_index_build_range_scan(table, index, job.index, /*allow_sync=*/false,
                                 /*anyvisible=*/false, /*progress=*/false, start,
                                 RelationGetNumberOfBlocks(table) - start, insert, &job, nullptr);
    finish_index_inserts(index, job.index);
  }
  index_close(index, NoLock);
}

// As CREATE INDEX does when it has left out an old version.
void hide_from_older_snapshots(Oid index) {
  Relation catalog = table_open(IndexRelationId, RowExclusiveLock);
  HeapTuple row = SearchSysCacheCopy1(INDEXRELID, index);
  reinterpret_cast<Form_pg_index>(GETSTRUCT(row))->indcheckxmin = true;
  CatalogTupleUpdate(catalog, &row->t_self, row);
  table_close(catalog, RowExclusiveLock);
}

void restore_deleted_rows(Relation table, const SavedRows& saved) {
  ItemPointerData first{};
  // A subtransaction's ID is later than any deleter's, so vacuum keeps the TOAST values long
  // enough.
  if (ErrorData* error = in_subtransaction(OnSuccess::kCommit,
                                           [&] { first = append_deleted_rows(table, saved); })) {
    error->hint = pstrdup(
        "This concerns a deleted row that an older transaction may still see. Try again when that "
        "has ended.");
    ReThrowError(error);
  }
  const List* indexes = ItemPointerIsValid(&first) ? RelationGetIndexList(table) : NIL;
  for (int i = 0; i < list_length(indexes); ++i) {
    const Oid index = list_nth_oid(indexes, i);
    // A version that is older than the index may not fit it.
    if (ErrorData* error = in_subtransaction(OnSuccess::kCommit,
                                             [&] { index_deleted_rows(table, index, first); })) {
      pass_on_cancel(error);
      hide_from_older_snapshots(index);
    }
  }
}

FullTransactionId with_epoch(TransactionId past) {
  const FullTransactionId next = ReadNextFullTransactionId();
  return FullTransactionIdFromU64(next.value - (XidFromFullTransactionId(next) - past));
}

}  // namespace

// As with COPY FREEZE, this is safe only if a rollback of the transaction discards the file.
IDGEN_SQL_FUNCTION(idgen_restore_row_versions) {
  Relation table = open_own(PG_GETARG_OID(0));
  const bool is_new = storage_replaced_in(table) != InvalidSubTransactionId ||
                      table->rd_createSubid != InvalidSubTransactionId;
  if (const SavedRows* saved = is_heap(table) && is_new ? take_saved_rows(table) : nullptr) {
    restore_live_rows(table, *saved);
    run_as_owner(table, [&] { restore_deleted_rows(table, *saved); });
    saved->lower_frozen_xid();
    // Only a standby that gives no feedback can still need those versions.
    if (saved->removed != InvalidTransactionId && RelationIsPermanent(table)) {
      cancel_on_standbys(table, with_epoch(saved->removed));
    }
    BufFileClose(saved->file);
  } else if (is_heap(table)) {
    ereport(WARNING,
            errmsg("older transactions will find \"%s\" empty", RelationGetRelationName(table)),
            errhint("Run the statements that widen a table in one transaction."));
  }
  relation_close(table, NoLock);
  PG_RETURN_VOID();
}

}  // namespace idgen::pg
