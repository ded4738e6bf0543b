// Copies rows from a table to its twin, and compares the two. Values move as they are stored: no
// policy, rule, default, cast or setting has a say in them. A step always reads the table with
// the snapshot of the calling statement.
#include <algorithm>
#include <array>
#include <utility>

#include "compat.h"
#include "rows.h"

namespace idgen::online {
namespace {

Tables open_tables(Oid table, Oid twin) {
  // An older snapshot would miss what was committed before a lock was granted.
  if (IsolationUsesXactSnapshot()) {
    elog(ERROR, "idgen_online copies rows only under READ COMMITTED");
  }
  const Tables tables{open_table(table, AccessShareLock), open_table(twin, RowExclusiveLock)};
  check_same_columns(tables.table, tables.twin, Widening::allowed);
  return tables;
}

void close_tables(const Tables& tables) {
  table_close(tables.twin, NoLock);
  table_close(tables.table, NoLock);
}

// Memory that is freed after each row or key, so that a long scan needs no more than a short one.
MemoryContext new_scratch() {
  return AllocSetContextCreate(CurrentMemoryContext, "idgen_online rows", ALLOCSET_DEFAULT_SIZES);
}

template <typename Work>
void run_in(MemoryContext scratch, const Work& work) {
  CHECK_FOR_INTERRUPTS();
  MemoryContext outer = MemoryContextSwitchTo(scratch);
  work();
  MemoryContextSwitchTo(outer);
  MemoryContextReset(scratch);
}

int64 integer_of(Datum value, Oid type) {
  return type == INT2OID ? DatumGetInt16(value) : DatumGetInt32(value);
}

Datum wide_array(ArrayType* array) {
  const Oid type = ARR_ELEMTYPE(array);
  Datum* elements = nullptr;
  bool* nulls = nullptr;
  int count = 0;
  deconstruct_array(array, type, type == INT2OID ? 2 : 4, true,
                    type == INT2OID ? TYPALIGN_SHORT : TYPALIGN_INT, &elements, &nulls, &count);
  for (Datum& element : std::span(elements, count)) {
    element = Int64GetDatum(integer_of(element, type));
  }
  return PointerGetDatum(construct_md_array(elements, nulls, ARR_NDIM(array), ARR_DIMS(array),
                                            ARR_LBOUND(array), INT8OID, 8, true, TYPALIGN_DOUBLE));
}

Datum twin_value(const Tables& tables, int column, Datum value) {
  const auto* narrow = TupleDescAttr(tables.table->rd_att, column);
  if (narrow->atttypid == TupleDescAttr(tables.twin->rd_att, column)->atttypid) {
    return value;
  }
  return narrow->attbyval
             ? Int64GetDatum(integer_of(value, narrow->attlen == 2 ? INT2OID : INT4OID))
             : wide_array(DatumGetArrayTypeP(value));
}

// A TOAST pointer is passed on as it is: the insert fetches the value, and stores it anew.
void fill_twin_row(const Tables& tables, TupleTableSlot* row, TupleTableSlot* twin_row) {
  slot_getallattrs(row);
  ExecClearTuple(twin_row);
  for (int i = 0; i < RelationGetNumberOfAttributes(tables.table); ++i) {
    const bool is_null = row->tts_isnull[i] || TupleDescAttr(tables.table->rd_att, i)->attisdropped;
    twin_row->tts_isnull[i] = is_null;
    twin_row->tts_values[i] = is_null ? 0 : twin_value(tables, i, row->tts_values[i]);
  }
  ExecMaterializeSlot(ExecStoreVirtualTuple(twin_row));
}

// All batches write through one ring of buffers. A batch is smaller than a ring, so with one each
// the twin would push the application's pages out of the cache. A ring holds no pin, and survives
// errors.
BufferAccessStrategy shared_ring() {
  static BufferAccessStrategy ring = nullptr;
  if (ring == nullptr) {
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    ring = GetAccessStrategy(BAS_BULKWRITE);
    MemoryContextSwitchTo(caller);
  }
  return ring;
}

// Appends rows to a twin that has no index yet. Inserting many at once writes less WAL.
class Appender {
 public:
  explicit Appender(const Tables& tables) : tables_(tables) {
    FreeAccessStrategy(std::exchange(state_->strategy, shared_ring()));
    for (TupleTableSlot*& slot : slots_) {
      slot = table_slot_create(tables.twin, nullptr);
    }
  }

  void append(TupleTableSlot* row) {
    TupleTableSlot* twin_row = slots_[waiting_];
    run_in(scratch_, [&] { fill_twin_row(tables_, row, twin_row); });
    const HeapTupleData* tuple = ExecFetchSlotHeapTuple(twin_row, false, nullptr);
    // Only a single insert can hide what it puts into the TOAST table from logical decoding.
    if (HeapTupleHasExternal(tuple) || tuple->t_len > TOAST_TUPLE_THRESHOLD) {
      run_in(scratch_, [&] {
        table_tuple_insert(tables_.twin, twin_row, GetCurrentCommandId(true),
                           TABLE_INSERT_NO_LOGICAL, state_);
      });
    } else if (++waiting_ == slots_.size()) {
      flush();
    }
  }

  void finish() {
    flush();
    std::ranges::for_each(slots_, ExecDropSingleTupleTableSlot);
    state_->strategy = nullptr;
    FreeBulkInsertState(state_);
  }

 private:
  void flush() {
    run_in(scratch_, [&] {
      table_multi_insert(tables_.twin, slots_.data(), static_cast<int>(waiting_),
                         GetCurrentCommandId(true), 0, state_);
    });
    waiting_ = 0;
  }

  Tables tables_;
  std::array<TupleTableSlot*, 256> slots_{};
  size_t waiting_ = 0;
  BulkInsertState state_ = GetBulkInsertState();
  MemoryContext scratch_ = new_scratch();
};

// Writes out the pages of the batch before, which has committed. Reading them first sets their hint
// bits, for which the index build would otherwise write the whole twin a second time.
void write_out_last_batch(Relation twin, int32 batch_rows) {
  TupleTableSlot* row = table_slot_create(twin, nullptr);
  TableScanDesc scan = table_beginscan_strat(twin, GetActiveSnapshot(), 0, nullptr,
                                             /*allow_strat=*/true, /*allow_sync=*/false);
  Buffer written = InvalidBuffer;
  for (int64 left = int64{batch_rows} + MaxHeapTuplesPerPage;
       left > 0 && table_scan_getnextslot(scan, BackwardScanDirection, row); --left) {
    const Buffer page = reinterpret_cast<HeapScanDesc>(scan)->rs_cbuf;
    if (page != written) {
      write_out(page);
      written = page;
    }
  }
  table_endscan(scan);
  ExecDropSingleTupleTableSlot(row);
}

// Calls visit(row) for each row that has the key.
template <typename Visit>
void for_rows_with(const Key& key, Relation table, Relation index, Snapshot snapshot,
                   const Visit& visit) {
  std::array<ScanKeyData, INDEX_MAX_KEYS> conditions{};
  const int count = IndexRelationGetNumberOfKeyAttributes(index);
  for (int i = 0; i < count; ++i) {
    const Oid type = index->rd_opcintype[i];
    const Oid equals =
        get_opfamily_member(index->rd_opfamily[i], type, type, BTEqualStrategyNumber);
    // A null was logged only if the column was nullable for a while.
    ScanKeyEntryInitialize(&conditions[i], key.nulls[i] ? SK_ISNULL | SK_SEARCHNULL : 0,
                           index->rd_index->indkey.values[i], BTEqualStrategyNumber, InvalidOid,
                           index->rd_indcollation[i], get_opcode(equals), key.values[i]);
  }
  SysScanDesc scan = systable_beginscan_ordered(table, index, snapshot, count, conditions.data());
  while (systable_getnext_ordered(scan, ForwardScanDirection) != nullptr) {
    visit(scan->slot);
  }
  systable_endscan_ordered(scan);
}

Key twin_key_of(const Tables& tables, Relation index, Key key) {
  for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); ++i) {
    key.values[i] =
        key.nulls[i] ? 0 : twin_value(tables, index->rd_index->indkey.values[i] - 1, key.values[i]);
  }
  return key;
}

// Inserts rows into a twin that has its indexes.
class Inserter {
 public:
  explicit Inserter(const Tables& tables) : tables_(tables), target_(makeNode(ResultRelInfo)) {
    InitResultRelInfo(target_, tables.twin, 0, nullptr, 0);
    ExecOpenIndices(target_, false);
  }

  void insert(TupleTableSlot* row) {
    fill_twin_row(tables_, row, slot_);
    table_tuple_insert(tables_.twin, slot_, GetCurrentCommandId(true), TABLE_INSERT_NO_LOGICAL,
                       nullptr);
    insert_index_entries(target_, slot_, executor_);
    ResetPerTupleExprContext(executor_);
  }

  void finish() {
    ExecCloseIndices(target_);
    ExecDropSingleTupleTableSlot(slot_);
    FreeExecutorState(executor_);
  }

 private:
  Tables tables_;
  EState* executor_ = CreateExecutorState();
  ResultRelInfo* target_;
  TupleTableSlot* slot_ = table_slot_create(tables_.twin, nullptr);
};

// For each logged key, replaces the twin's rows by those that the table has. So the order of the
// keys does not matter, and nor does taking one twice.
void copy_again(const Tables& tables, Oid key_index, Oid twin_key_index, ArrayType* keys) {
  Relation index = index_open(key_index, AccessShareLock);
  Relation twin_index = index_open(twin_key_index, AccessShareLock);
  MemoryContext scratch = new_scratch();

  const auto copy_key = [&](Inserter& twin, char* logged) {
    Key key{};
    for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); ++i) {
      key.values[i] = datumRestore(&logged, &key.nulls[i]);
    }
    for_rows_with(twin_key_of(tables, index, key), tables.twin, twin_index, SnapshotSelf,
                  [&](TupleTableSlot* row) { simple_heap_delete(tables.twin, &row->tts_tid); });
    for_rows_with(key, tables.table, index, GetActiveSnapshot(),
                  [&](TupleTableSlot* row) { twin.insert(row); });
    // Two spellings of one key, such as 1.0 and 1.00, make the second delete the first's row.
    CommandCounterIncrement();
  };
  run_as_owner(tables.twin, [&] {
    Inserter twin(tables);
    for (const Datum key : elements_of(keys)) {
      run_in(scratch, [&] { copy_key(twin, VARDATA_ANY(DatumGetByteaPP(key))); });
    }
    twin.finish();
  });
  index_close(twin_index, NoLock);
  index_close(index, NoLock);
}

bool is_own(TupleTableSlot* row) {
  return TransactionIdIsCurrentTransactionId(
      HeapTupleHeaderGetXmin(ExecFetchSlotHeapTuple(row, false, nullptr)->t_data));
}

uint64 hash_more(uint64 hash, const void* bytes, size_t size) {
  return hash_bytes_extended(static_cast<const unsigned char*>(bytes), static_cast<int>(size),
                             hash);
}

static_assert(sizeof(Datum) == sizeof(int64), "idgen_online needs a 64-bit build of PostgreSQL");

// An integer counts by its value, whatever its width, and a long value by its plain bytes. This
// shares no code with the copy, so that one mistake cannot be in both.
uint64 hash_value(uint64 hash, const FormData_pg_attribute& column, bool is_integer_array,
                  Datum value) {
  if (column.attbyval) {
    const int unused_bits = 64 - 8 * column.attlen;
    const int64 number = static_cast<int64>(value << unused_bits) >> unused_bits;
    return hash_more(hash, &number, sizeof number);
  }
  if (is_integer_array) {
    const char* text = OidOutputFunctionCall(F_ARRAY_OUT, value);
    return hash_more(hash, text, strlen(text));
  }
  if (column.attlen == -1) {
    const varlena* plain = PG_DETOAST_DATUM_PACKED(value);
    return hash_more(hash, VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain));
  }
  return hash_more(hash, DatumGetPointer(value), datumGetSize(value, false, column.attlen));
}

struct Digest {
  int64 rows = 0;
  uint64 sum_of_hashes = 0;
  bool operator==(const Digest&) const = default;
};

Digest digest_of(Relation table, Relation twin, Snapshot snapshot) {
  Digest digest;
  TupleTableSlot* row = table_slot_create(table, nullptr);
  MemoryContext scratch = new_scratch();
  TableScanDesc scan =
      table_beginscan_strat(table, snapshot, 0, nullptr, /*allow_strat=*/true, /*allow_sync=*/true);
  while (table_scan_getnextslot(scan, ForwardScanDirection, row)) {
    slot_getallattrs(row);
    uint64 hash = 0;
    run_in(scratch, [&] {
      for (int i = 0; i < RelationGetNumberOfAttributes(table); ++i) {
        const FormData_pg_attribute& column = *TupleDescAttr(table->rd_att, i);
        if (!column.attisdropped && !row->tts_isnull[i]) {
          hash = hash_value(hash + i + 1, column,
                            TupleDescAttr(twin->rd_att, i)->atttypid == INT8ARRAYOID,
                            row->tts_values[i]);
        }
      }
    });
    ++digest.rows;
    digest.sum_of_hashes += hash;
  }
  table_endscan(scan);
  ExecDropSingleTupleTableSlot(row);
  return digest;
}

Tables open_tables_of_indexes(Oid key_index, Oid twin_key_index) {
  return open_tables(IndexGetRelation(key_index, false), IndexGetRelation(twin_key_index, false));
}

}  // namespace

// Triggers may fire late and out of order, so this goes by the rows that are there. Other
// transactions change both tables at once, so only this one's work is missing: the twin's committed
// row goes if the table's has, and this transaction's own rows are replaced. A deferrable key lets
// another transaction delete the committed row between the scans, which is why the twin's is first.
void mirror_key(const Tables& tables, Relation index, Relation twin_index, const Key& key) {
  List* own_rows = NIL;
  List* committed_rows = NIL;
  for_rows_with(twin_key_of(tables, index, key), tables.twin, twin_index, SnapshotSelf,
                [&](TupleTableSlot* row) {
                  List*& rows = is_own(row) ? own_rows : committed_rows;
                  rows = lappend(
                      rows, new (palloc(sizeof(ItemPointerData))) ItemPointerData(row->tts_tid));
                });
  Inserter twin(tables);
  for_rows_with(key, tables.table, index, SnapshotSelf, [&](TupleTableSlot* row) {
    if (is_own(row)) {
      twin.insert(row);
    } else {
      committed_rows = NIL;
    }
  });
  twin.finish();

  if (own_rows != NIL) {
    CommandCounterIncrement();  // a command cannot delete what it has inserted
  }
  const List* stale = list_concat(own_rows, committed_rows);
  for (int i = 0; i < list_length(stale); ++i) {
    delete_row(tables.twin, static_cast<ItemPointer>(list_nth(stale, i)));
  }
}

// _copy_blocks(tbl, twin, first_block, end_block, wanted_rows, OUT next_block, OUT copied_rows).
// Copies whole blocks until it has the rows wanted, or comes to end_block.
IDGEN_SQL_FUNCTION(idgen_online_copy_blocks) {
  const Tables tables = open_tables(PG_GETARG_OID(0), PG_GETARG_OID(1));
  const auto first_block = static_cast<BlockNumber>(PG_GETARG_INT64(2));
  auto next_block = static_cast<BlockNumber>(PG_GETARG_INT64(3));
  const int32 wanted_rows = PG_GETARG_INT32(4);

  write_out_last_batch(tables.twin, wanted_rows);
  int64 copied_rows = 0;
  TableScanDesc scan = table_beginscan_strat(tables.table, GetActiveSnapshot(), 0, nullptr,
                                             /*allow_strat=*/true, /*allow_sync=*/false);
  // Vacuum may have cut empty blocks off the end.
  const BlockNumber end_block =
      std::min(next_block, reinterpret_cast<HeapScanDesc>(scan)->rs_nblocks);
  if (first_block < end_block) {
    heap_setscanlimits(scan, first_block, end_block - first_block);
    Appender appender(tables);
    TupleTableSlot* row = table_slot_create(tables.table, nullptr);
    for (BlockNumber last = first_block; table_scan_getnextslot(scan, ForwardScanDirection, row);) {
      const BlockNumber block = ItemPointerGetBlockNumber(&row->tts_tid);
      if (block != last && copied_rows >= wanted_rows) {
        next_block = block;
        break;
      }
      last = block;
      appender.append(row);
      ++copied_rows;
    }
    appender.finish();
    ExecDropSingleTupleTableSlot(row);
  }
  table_endscan(scan);
  close_tables(tables);

  TupleDesc result = nullptr;
  get_call_result_type(fcinfo, nullptr, &result);
  std::array values{Int64GetDatum(next_block), Int64GetDatum(copied_rows)};
  std::array nulls{false, false};
  return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(result), values.data(), nulls.data()));
}

// _copy_keys(key_index regclass, twin_key_index regclass, keys bytea[])
IDGEN_SQL_FUNCTION(idgen_online_copy_keys) {
  const Tables tables = open_tables_of_indexes(PG_GETARG_OID(0), PG_GETARG_OID(1));
  copy_again(tables, PG_GETARG_OID(0), PG_GETARG_OID(1), PG_GETARG_ARRAYTYPE_P(2));
  close_tables(tables);
  PG_RETURN_VOID();
}

// _verify(key_index regclass, twin_key_index regclass, keys bytea[]). Given all the logged keys
// that the statement's snapshot sees, copying them must make the twin equal the table as that
// snapshot sees it. Returns null if it does, and otherwise how they differ.
IDGEN_SQL_FUNCTION(idgen_online_verify) {
  const Tables tables = open_tables_of_indexes(PG_GETARG_OID(0), PG_GETARG_OID(1));
  copy_again(tables, PG_GETARG_OID(0), PG_GETARG_OID(1), PG_GETARG_ARRAYTYPE_P(2));
  // The same snapshot, but for what was copied just now.
  PushCopiedSnapshot(GetActiveSnapshot());
  UpdateActiveSnapshotCommandId();
  const Digest original = digest_of(tables.table, tables.twin, GetActiveSnapshot());
  const Digest copy = digest_of(tables.twin, tables.twin, GetActiveSnapshot());
  PopActiveSnapshot();
  close_tables(tables);

  if (original == copy) {
    PG_RETURN_NULL();
  }
  PG_RETURN_TEXT_P(cstring_to_text(
      original.rows == copy.rows
          ? "has other values"
          : psprintf("has " INT64_FORMAT " rows, not " INT64_FORMAT, copy.rows, original.rows)));
}

}  // namespace idgen::online
