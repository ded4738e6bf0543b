// ALTER TYPE copies only the latest version of each row, and stamps it with its own transaction. An
// older snapshot would find the table empty. So before the rewrite, this notes which transaction
// wrote each row, and saves the deleted versions that a snapshot may still see. Afterwards it puts
// both back, which leaves the table as VACUUM FULL would. The rewrite keeps the order of the rows.
//
// The same is done for a materialized view, which is dropped and filled again under its old name.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "pg/adopt/own.h"
#include "pg/base/nodes.h"

extern "C" {
#include "access/generic_xlog.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "storage/buffile.h"
#include "utils/typcache.h"
}

namespace idgen::pg {
namespace {

// Either a run of `size` live rows, or a deleted version, whose `size` bytes follow.
struct Record {
  TransactionId xmin;
  TransactionId xmax;
  std::uint32_t size;
  std::uint32_t was_updated;
};

struct Saved {
  Oid schema;
  NameData name;
  TransactionId saved_by;  // may be a subtransaction, and be rolled back
  TupleDesc columns;
  List* types;
  TransactionId oldest;   // of those in the records
  TransactionId removed;  // the latest deleter of a version that was too old to be saved
  BufFile* file;
};

// Of this transaction, for the tables whose rewrite is under way.
List* saved_tables = NIL;

void on_transaction_end(XactEvent event, void* /*argument*/) {
  if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE) {
    for (const Saved* saved : items<Saved>(saved_tables)) {
      BufFileClose(saved->file);
    }
  }
  saved_tables = NIL;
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

Saved& begin_saving(Relation table) {
  static bool is_registered = false;
  if (!std::exchange(is_registered, true)) {
    RegisterXactCallback(on_transaction_end, nullptr);
  }
  const TransactionId own = GetCurrentTransactionId();
  MemoryContext memory = MemoryContextSwitchTo(TopTransactionContext);
  ResourceOwner owner = std::exchange(CurrentResourceOwner, TopTransactionResourceOwner);
  auto* saved = new (palloc(sizeof(Saved))) Saved{table->rd_rel->relnamespace,
                                                  table->rd_rel->relname,
                                                  own,
                                                  CreateTupleDescCopy(table->rd_att),
                                                  types_of(table->rd_att),
                                                  own,
                                                  InvalidTransactionId,
                                                  BufFileCreateTemp(false)};
  saved_tables = lcons(saved, saved_tables);
  CurrentResourceOwner = owner;
  MemoryContextSwitchTo(memory);
  return *saved;
}

Saved* take_saved(Relation table) {
  for (Saved* saved : items<Saved>(saved_tables)) {
    if (saved->schema == table->rd_rel->relnamespace &&
        namestrcmp(&saved->name, RelationGetRelationName(table)) == 0 &&
        TransactionIdIsCurrentTransactionId(saved->saved_by)) {
      saved_tables = list_delete_ptr(saved_tables, saved);
      return saved;
    }
  }
  return nullptr;
}

void write_record(Saved& saved, Record record) {
  for (const TransactionId xid : {record.xmin, record.xmax}) {
    if (TransactionIdIsNormal(xid) && TransactionIdPrecedes(xid, saved.oldest)) {
      saved.oldest = xid;
    }
  }
  BufFileWrite(saved.file, &record, sizeof record);
}

// With its values from the TOAST table, which the rewrite replaces.
void write_deleted(Saved& saved, TupleTableSlot* row, Record record) {
  slot_getallattrs(row);
  for (int i = 0; i < saved.columns->natts; ++i) {
    row->tts_isnull[i] = row->tts_isnull[i] || TupleDescAttr(saved.columns, i)->attisdropped;
  }
  HeapTuple flat = toast_build_flattened_tuple(saved.columns, row->tts_values, row->tts_isnull);
  record.size = flat->t_len;
  write_record(saved, record);
  BufFileWrite(saved.file, flat->t_data, flat->t_len);
  heap_freetuple(flat);
}

void save_versions(Relation table, Saved& saved) {
  const TransactionId horizon = GetOldestNonRemovableTransactionId(table);
  TupleTableSlot* row = table_slot_create(table, nullptr);
  TableScanDesc scan = table_beginscan_strat(table, SnapshotAny, 0, nullptr, /*allow_strat=*/true,
                                             /*allow_sync=*/false);
  Record run{};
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

void rewind(const Saved& saved) {
  if (BufFileSeek(saved.file, 0, 0, SEEK_SET) != 0) {
    elog(ERROR, "could not rewind the saved row versions");
  }
}

// False at the end. The bytes of a deleted version go into the buffer.
bool read_record(const Saved& saved, Record& record, StringInfo buffer) {
  if (BufFileRead(saved.file, &record, sizeof record) != sizeof record) {
    return false;
  }
  const std::uint32_t bytes = record.xmax != InvalidTransactionId ? record.size : 0;
  enlargeStringInfo(buffer, static_cast<int>(bytes));
  if (BufFileRead(saved.file, buffer->data, bytes) != bytes) {
    elog(ERROR, "could not read a saved row version");
  }
  return true;
}

// A generic WAL record holds just the bytes that changed.
template <typename Change>
void change_page(Relation table, BlockNumber block, BufferAccessStrategy ring,
                 const Change& change) {
  CHECK_FOR_INTERRUPTS();
  const Buffer buffer = ReadBufferExtended(table, MAIN_FORKNUM, block, RBM_NORMAL, ring);
  LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
  if (!PageIsNew(BufferGetPage(buffer))) {
    GenericXLogState* log = GenericXLogStart(table);
    change(GenericXLogRegisterBuffer(log, buffer, 0));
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
void restore_live_rows(Relation table, const Saved& saved) {
  StringInfo skipped = makeStringInfo();
  Record run{};
  const auto next_xmin = [&] {
    while (run.size == 0 || run.xmax != InvalidTransactionId) {
      if (!read_record(saved, run, skipped)) {
        return FrozenTransactionId;
      }
    }
    --run.size;
    return run.xmin;
  };
  const TransactionId rewrite = GetCurrentTransactionId();
  BufferAccessStrategy ring = GetAccessStrategy(BAS_BULKWRITE);
  const BlockNumber blocks = RelationGetNumberOfBlocks(table);
  rewind(saved);
  for (BlockNumber block = 0; block < blocks; ++block) {
    change_page(table, block, ring, [&](Page page) {
      const OffsetNumber last = PageGetMaxOffsetNumber(page);
      for (OffsetNumber place = FirstOffsetNumber; place <= last; ++place) {
        HeapTupleHeader row = row_at(page, place);
        if (row != nullptr && HeapTupleHeaderGetRawXmin(row) == rewrite &&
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

// A deleted version conflicts with nothing, so no constraint is checked.
void index_row(ResultRelInfo* target, TupleTableSlot* row, EState* executor) {
  std::array<Datum, INDEX_MAX_KEYS> values{};
  std::array<bool, INDEX_MAX_KEYS> nulls{};
  GetPerTupleExprContext(executor)->ecxt_scantuple = row;
  for (int i = 0; i < target->ri_NumIndices; ++i) {
    IndexInfo* index = target->ri_IndexRelationInfo[i];
    if (index->ii_PredicateState == nullptr) {
      index->ii_PredicateState = ExecPrepareQual(index->ii_Predicate, executor);
    }
    if (index->ii_ReadyForInserts &&
        ExecQual(index->ii_PredicateState, GetPerTupleExprContext(executor))) {
      FormIndexDatum(index, row, executor, values.data(), nulls.data());
      index_insert(target->ri_IndexRelationDescs[i], values.data(), nulls.data(), &row->tts_tid,
                   target->ri_RelationDesc, UNIQUE_CHECK_NO, false, index);
    }
  }
}

// Logical decoding would report a real delete. An updated version has no link to its successor, so
// it is marked as moved: an old statement that tries to update it fails, and does not pass it over.
void mark_deleted(Relation table, ItemPointerData location, const Record& record) {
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

void restore_deleted_rows(Relation table, const Saved& saved) {
  EState* executor = CreateExecutorState();
  ResultRelInfo* target = makeNode(ResultRelInfo);
  InitResultRelInfo(target, table, 0, nullptr, 0);
  ExecOpenIndices(target, false);
  TupleTableSlot* row = MakeSingleTupleTableSlot(table->rd_att, &TTSOpsVirtual);
  TupleTableSlot* old_row = MakeSingleTupleTableSlot(saved.columns, &TTSOpsHeapTuple);
  ExprContext* context = GetPerTupleExprContext(executor);
  ProjectionInfo* convert = ExecBuildProjectionInfo(conversion(saved.columns, table->rd_att),
                                                    context, row, nullptr, nullptr);
  StringInfo bytes = makeStringInfo();
  rewind(saved);
  for (Record record{}; read_record(saved, record, bytes);) {
    if (record.xmax == InvalidTransactionId) {
      continue;
    }
    MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor));
    HeapTupleData version{
        record.size, {}, InvalidOid, reinterpret_cast<HeapTupleHeader>(bytes->data)};
    context->ecxt_scantuple = ExecStoreHeapTuple(&version, old_row, false);
    ExecProject(convert);
    table_tuple_insert(table, row, GetCurrentCommandId(true), TABLE_INSERT_NO_LOGICAL, nullptr);
    mark_deleted(table, row->tts_tid, record);
    index_row(target, row, executor);
    MemoryContextSwitchTo(caller);
    ResetPerTupleExprContext(executor);
  }
  ExecDropSingleTupleTableSlot(old_row);
  ExecDropSingleTupleTableSlot(row);
  ExecCloseIndices(target);
  FreeExecutorState(executor);
}

// The rewrite has recorded that the table holds no old transaction ID.
void lower_frozen_xid(Relation table, TransactionId oldest) {
  Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
  HeapTuple row = SearchSysCacheCopy1(RELOID, table->rd_id);
  auto* form = reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
  if (TransactionIdPrecedes(oldest, form->relfrozenxid)) {
    form->relfrozenxid = oldest;
    CatalogTupleUpdate(catalog, &row->t_self, row);
  }
  table_close(catalog, RowExclusiveLock);
}

bool is_heap(Relation table) {
  return table->rd_rel->relam == HEAP_TABLE_AM_OID &&
         (table->rd_rel->relkind == RELKIND_RELATION || table->rd_rel->relkind == RELKIND_MATVIEW);
}

FullTransactionId with_epoch(TransactionId past) {
  const FullTransactionId next = ReadNextFullTransactionId();
  return FullTransactionIdFromU64(next.value - (XidFromFullTransactionId(next) - past));
}

}  // namespace

IDGEN_SQL_FUNCTION(idgen_save_row_versions) {
  Relation table = open_own(PG_GETARG_OID(0));
  const bool is_view = table->rd_rel->relkind == RELKIND_MATVIEW;
  LockRelation(table,
               is_view ? ShareUpdateExclusiveLock : AccessExclusiveLock);  // keeps writes out
  if (is_heap(table)) {
    // Or the rewrite could begin in the middle of the table.
    set_config_option("synchronize_seqscans", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL,
                      true, 0, false);
    save_versions(table, begin_saving(table));
  }
  relation_close(table, NoLock);
  PG_RETURN_VOID();
}

// As with COPY FREEZE, this is safe only if a rollback discards the file.
IDGEN_SQL_FUNCTION(idgen_restore_row_versions) {
  Relation table = open_own(PG_GETARG_OID(0));
  const Saved* saved = take_saved(table);
  const SubTransactionId now = GetCurrentSubTransactionId();
  if (saved != nullptr && is_heap(table) &&
      (storage_replaced_in(table) == now || table->rd_createSubid == now)) {
    if (!equal(types_of(saved->columns), saved->types)) {
      elog(ERROR, "a type in \"%s\" was altered since its rows were saved",
           RelationGetRelationName(table));
    }
    restore_live_rows(table, *saved);
    run_as_owner(table, [&] { restore_deleted_rows(table, *saved); });
    lower_frozen_xid(table, saved->oldest);
    // Only a standby that gives no feedback can still need those versions.
    if (saved->removed != InvalidTransactionId && RelationIsPermanent(table)) {
      cancel_on_standbys(table, with_epoch(saved->removed));
    }
  }
  if (saved != nullptr) {
    BufFileClose(saved->file);
  }
  relation_close(table, NoLock);
  PG_RETURN_VOID();
}

}  // namespace idgen::pg
