// The differences between PostgreSQL's major versions that only this library meets, but for one
// column in swap.cpp.
#pragma once

#include "postgres_api.h"

namespace idgen::online {

inline void insert_index_entries(ResultRelInfo* target, TupleTableSlot* row, EState* executor) {
#if PG_VERSION_NUM >= 190000
  ExecInsertIndexTuples(target, executor, 0, row, NIL, nullptr);
#elif PG_VERSION_NUM >= 160000
  ExecInsertIndexTuples(target, row, executor, false, false, nullptr, NIL, false);
#else
  ExecInsertIndexTuples(target, row, executor, false, false, nullptr, NIL);
#endif
}

// Does nothing if another transaction has deleted the row. The row has no link to its next version,
// so it is marked as moved: an old statement that tries to update it fails, and does not pass it
// over.
inline void delete_row(Relation table, ItemPointer row) {
  TM_FailureData failure{};
#if PG_VERSION_NUM >= 190000
  table_tuple_delete(table, row, GetCurrentCommandId(true), TABLE_DELETE_CHANGING_PARTITION,
                     SnapshotSelf, InvalidSnapshot, true, &failure);
#else
  table_tuple_delete(table, row, GetCurrentCommandId(true), SnapshotSelf, InvalidSnapshot, true,
                     &failure, /*changingPart=*/true);
#endif
}

inline void write_out(Buffer page) {
#if PG_VERSION_NUM >= 190000
  LockBuffer(page, BUFFER_LOCK_SHARE_EXCLUSIVE);
#else
  LockBuffer(page, BUFFER_LOCK_SHARE);
#endif
  FlushOneBuffer(page);
  LockBuffer(page, BUFFER_LOCK_UNLOCK);
}

// Checks no right to the schema or the tablespace, and fires no event trigger.
inline void define_index(Oid table, IndexStmt* index) {
#if PG_VERSION_NUM >= 190000
  DefineIndex(nullptr, table, index, InvalidOid, InvalidOid, InvalidOid, -1, false, false, true,
              false, true);
#elif PG_VERSION_NUM >= 160000
  DefineIndex(table, index, InvalidOid, InvalidOid, InvalidOid, -1, false, false, true, false,
              true);
#else
  DefineIndex(table, index, InvalidOid, InvalidOid, InvalidOid, false, false, true, false, true);
#endif
}

}  // namespace idgen::online
