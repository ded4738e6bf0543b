// Every difference between PostgreSQL's major versions.
#pragma once

#include <cstddef>

#include "pg/base/postgres_api.h"

extern "C" {
#include "access/heapam_xlog.h"
#include "access/nbtxlog.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "utils/arrayaccess.h"
#include "utils/date.h"
#if PG_VERSION_NUM >= 190000
#include "commands/sequence_xlog.h"
#include "nodes/miscnodes.h"
#endif
}

// These minor releases brought GUC_ALLOW_IN_PARALLEL. Without it, a parallel query that loads the
// library loses the server's settings.
#if PG_VERSION_NUM < 160000
inline constexpr int kOldestServer = 150009;
#elif PG_VERSION_NUM < 170000
inline constexpr int kOldestServer = 160005;
#else
inline constexpr int kOldestServer = 170000;
#endif
static_assert(PG_VERSION_NUM >= kOldestServer, "idgen needs PostgreSQL 15.9, 16.5 or later");

// From 16 on, an input function can hand its error back, as pg_input_is_valid() and COPY ask.
#if PG_VERSION_NUM < 160000
#define errsave(context, ...) ereport(ERROR, __VA_ARGS__)
#endif

namespace idgen::pg {

// A few bytes of shared memory, zero at first, that need no preloading.
[[nodiscard]] void* named_shared_memory(const char* name, std::size_t size);

// A tranche of lightweight locks is made once, and attached in each process.
[[nodiscard]] inline int new_tranche([[maybe_unused]] const char* name) {
#if PG_VERSION_NUM >= 190000
  return LWLockNewTrancheId(name);
#else
  return LWLockNewTrancheId();
#endif
}

inline void attach_tranche([[maybe_unused]] int tranche, [[maybe_unused]] const char* name) {
#if PG_VERSION_NUM < 190000
  LWLockRegisterTranche(tranche, name);
#endif
}

// For entries that begin with a key of plain bytes.
template <typename Entry>
[[nodiscard]] dshash_parameters dshash_parameters_for(int tranche) {
  dshash_parameters parameters{};
  parameters.key_size = sizeof(Entry::key);
  parameters.entry_size = sizeof(Entry);
  parameters.compare_function = dshash_memcmp;
  parameters.hash_function = dshash_memhash;
#if PG_VERSION_NUM >= 170000
  parameters.copy_function = dshash_memcpy;
#endif
  parameters.tranche_id = tranche;
  return parameters;
}

// Also finds a placeholder. Null if there is neither.
[[nodiscard]] const config_generic* find_setting(const char* name);

[[nodiscard]] inline xl_seq_rec sequence_record_for(Relation sequence) {
#if PG_VERSION_NUM >= 160000
  return {sequence->rd_locator};
#else
  return {sequence->rd_node};
#endif
}

inline void give_empty_storage(Relation table) {
#if PG_VERSION_NUM >= 160000
  RelationSetNewRelfilenumber(table, table->rd_rel->relpersistence);
#else
  RelationSetNewRelfilenode(table, table->rd_rel->relpersistence);
#endif
}

[[nodiscard]] inline bool holds_lock(const LOCKTAG& tag, LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
  return LockHeldByMe(&tag, mode, false);
#else
  return LockHeldByMe(&tag, mode);
#endif
}

[[nodiscard]] inline bool may_execute(Oid function) {
#if PG_VERSION_NUM >= 160000
  return object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
#else
  return pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

// The subtransaction that gave the table its present storage, if that is part of this transaction.
[[nodiscard]] inline SubTransactionId storage_replaced_in(Relation table) {
#if PG_VERSION_NUM >= 160000
  return table->rd_newRelfilelocatorSubid;
#else
  return table->rd_newRelfilenodeSubid;
#endif
}

[[nodiscard]] inline IndexScanDesc begin_index_scan(Relation table, Relation index,
                                                    Snapshot snapshot, int keys) {
#if PG_VERSION_NUM >= 190000
  return index_beginscan(table, index, snapshot, nullptr, keys, 0, SO_NONE);
#elif PG_VERSION_NUM >= 180000
  return index_beginscan(table, index, snapshot, nullptr, keys, 0);
#else
  return index_beginscan(table, index, snapshot, keys, 0);
#endif
}

// Null for an invalid one.
[[nodiscard]] inline PGPROC* process_of(const VirtualTransactionId& transaction) {
#if PG_VERSION_NUM >= 170000
  return ProcNumberGetProc(transaction.procNumber);
#else
  return BackendIdGetProc(transaction.backendId);
#endif
}

// The macros increment a volatile in place, which C++20 deprecates.
inline void enter_critical_section() { CritSectionCount = CritSectionCount + 1; }
inline void leave_critical_section() { CritSectionCount = CritSectionCount - 1; }

// Commits wait for a standby only once the checkpointer has read synchronous_standby_names. The
// minor releases of May 2025 changed how it says so.
[[nodiscard]] inline bool commits_await_standby() {
#ifdef SYNC_STANDBY_DEFINED
  return (WalSndCtl->sync_standbys_status & SYNC_STANDBY_DEFINED) != 0;
#else
  return WalSndCtl->sync_standbys_defined;
#endif
}

// Before 16, the walkers take a function with an empty list of parameters, which means none in C++.
[[nodiscard]] inline auto as_callback(bool (*walker)(Node*, void*)) {
#if PG_VERSION_NUM >= 160000
  return walker;
#else
  return reinterpret_cast<bool (*)()>(reinterpret_cast<void (*)()>(walker));
#endif
}

inline void walk_children(Node* node, bool (*walker)(Node*, void*), void* context) {
  if (IsA(node, Query)) {
    query_tree_walker(castNode(Query, node), as_callback(walker), context, 0);
  } else {
    expression_tree_walker(node, as_callback(walker), context);
  }
}

inline bool walk_raw_children(Node* node, bool (*walker)(Node*, void*)) {
  return raw_expression_tree_walker(node, as_callback(walker), nullptr);
}

// From 18 on, a query's output refers to its GROUP BY expressions through the range table.
[[nodiscard]] inline List* grouped_expressions([[maybe_unused]] const RangeTblEntry* entry) {
#if PG_VERSION_NUM >= 180000
  return entry->groupexprs;
#else
  return NIL;
#endif
}

// The transaction that wrote the definition from which a PL/pgSQL function was compiled.
#if PG_VERSION_NUM >= 180000
#define IDGEN_COMPILED_BY(function) (function)->cfunc.fn_xmin
#else
#define IDGEN_COMPILED_BY(function) (function)->fn_xmin
#endif

// Has the planner call this whenever it has opened a table. Once for each process.
void hook_table_opening(void (*opened)(PlannerInfo*, RelOptInfo*));

// Of a timestamp or a date. A time beyond the range of timestamptz becomes infinite.
[[nodiscard]] TimestampTz clamped_timestamptz(Oid type, Datum value);

// For an array of a type of variable length, whose elements are taken in order.
class ArrayReader {
 public:
#if PG_VERSION_NUM >= 190000
  explicit ArrayReader(AnyArrayType* array) {
    array_iter_setup(&place_, array, -1, false, TYPALIGN_INT);
  }
  Datum next(bool* is_null) { return array_iter_next(&place_, is_null, index_++); }
#else
  explicit ArrayReader(AnyArrayType* array) { array_iter_setup(&place_, array); }
  Datum next(bool* is_null) {
    return array_iter_next(&place_, is_null, index_++, -1, false, TYPALIGN_INT);
  }
#endif

 private:
  array_iter place_{};
  int index_ = 0;
};

// After the last TupleDescInitEntry().
inline void finish_columns([[maybe_unused]] TupleDesc columns) {
#if PG_VERSION_NUM >= 190000
  TupleDescFinalize(columns);
#endif
}

// Whether a call with arguments of these types would find exactly one function.
[[nodiscard]] bool function_exists(List* name, List* argument_names, int count, Oid* types,
                                   bool expand_variadic);

// None before 18, where NOT NULL is no constraint of its own.
[[nodiscard]] Oid not_null_constraint(Oid table, const char* column);

inline void finish_index_inserts([[maybe_unused]] Relation index,
                                 [[maybe_unused]] IndexInfo* state) {
#if PG_VERSION_NUM >= 170000
  index_insert_cleanup(index, state);
#endif
}

// Raises the horizon to the transaction that deleted a dead row, if any snapshot ever saw the row.
inline void advance_conflict_horizon(HeapTupleHeader row, TransactionId* horizon) {
#if PG_VERSION_NUM >= 160000
  HeapTupleHeaderAdvanceConflictHorizon(row, horizon);
#else
  HeapTupleHeaderAdvanceLatestRemovedXid(row, horizon);
#endif
}

// Has standbys end those of this database's queries that cannot see the work of that transaction,
// as after a VACUUM. A B-tree writes this record before it reuses a page; it changes nothing.
inline void cancel_on_standbys(Relation table, FullTransactionId horizon) {
#if PG_VERSION_NUM >= 160000
  xl_btree_reuse_page record{table->rd_locator, 0, horizon, false};
#else
  xl_btree_reuse_page record{table->rd_node, 0, horizon};
#endif
  XLogBeginInsert();
  XLogRegisterData(reinterpret_cast<char*>(&record), SizeOfBtreeReusePage);
  XLogInsert(RM_BTREE_ID, XLOG_BTREE_REUSE_PAGE);
}

// For a table without indexes.
inline void update_row(Relation table, ItemPointer location, HeapTuple row) {
#if PG_VERSION_NUM >= 160000
  TU_UpdateIndexes indexes = TU_None;
  simple_heap_update(table, location, row, &indexes);
#else
  simple_heap_update(table, location, row);
#endif
}

}  // namespace idgen::pg
