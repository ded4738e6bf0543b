// Puts rows into a materialized view, which SQL can only do by running the view's query. Widening a
// column has to drop the views on it, and this gives the new ones exactly the rows of the old.
#include "pg/adopt/own.h"

namespace idgen::pg {
namespace {

constexpr long kBatchRows = 100;

// Nobody else can see such a view yet, and it has no index to maintain.
void check_new_and_empty(Relation view) {
  const char* name = RelationGetRelationName(view);
  if (view->rd_rel->relkind != RELKIND_MATVIEW || view->rd_createSubid == InvalidSubTransactionId ||
      RelationIsPopulated(view) || view->rd_rel->relhasindex ||
      RelationGetNumberOfBlocks(view) > 0) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot fill \"%s\" with saved rows", name),
            errdetail("It must be a materialized view without indexes that this transaction "
                      "created WITH NO DATA."),
            errhint("Run the statements that widen a table in one transaction."));
  }
}

void check_same_columns(Relation view, TupleDesc rows) {
  TupleDesc columns = RelationGetDescr(view);
  bool same = rows->natts == columns->natts;
  for (int i = 0; same && i < columns->natts; ++i) {
    const auto* given = TupleDescAttr(rows, i);
    const auto* wanted = TupleDescAttr(columns, i);
    same = given->atttypid == wanted->atttypid &&
           (wanted->atttypmod < 0 || given->atttypmod == wanted->atttypmod);
  }
  if (!same) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("saved rows do not have the columns of \"%s\"", RelationGetRelationName(view)));
  }
}

void insert_all(Relation view, Portal cursor) {
  TupleTableSlot* slot = table_slot_create(view, nullptr);
  for (SPI_cursor_fetch(cursor, true, kBatchRows); SPI_processed > 0;
       SPI_cursor_fetch(cursor, true, kBatchRows)) {
    for (uint64 i = 0; i < SPI_processed; ++i) {
      // Formed anew, since the view's storage settings decide how a value is laid out.
      ExecClearTuple(slot);
      heap_deform_tuple(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, slot->tts_values,
                        slot->tts_isnull);
      // In order, by which restore_rows.cpp will know them, and hidden from logical decoding.
      table_tuple_insert(view, ExecStoreVirtualTuple(slot), GetCurrentCommandId(true),
                         TABLE_INSERT_SKIP_FSM | TABLE_INSERT_NO_LOGICAL, nullptr);
    }
    SPI_freetuptable(SPI_tuptable);
  }
  ExecDropSingleTupleTableSlot(slot);
}

}  // namespace

// While the view is open here, PostgreSQL refuses any DDL on it that the query might try.
IDGEN_SQL_FUNCTION(idgen_fill_materialized_view) {
  Relation view = open_own(PG_GETARG_OID(0));
  check_new_and_empty(view);

  SPI_connect();
  Portal cursor = SPI_cursor_open_with_args(nullptr, text_to_cstring(PG_GETARG_TEXT_PP(1)), 0,
                                            nullptr, nullptr, nullptr, true, CURSOR_OPT_NO_SCROLL);
  check_same_columns(view, cursor->tupDesc);
  insert_all(view, cursor);
  SPI_cursor_close(cursor);
  SPI_finish();

  SetMatViewPopulatedState(view, true);
  relation_close(view, NoLock);
  PG_RETURN_VOID();
}

}  // namespace idgen::pg
