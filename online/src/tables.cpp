// Checking and cloning tables and their indexes.
#include "tables.h"

#include "compat.h"
#include "pg/base/compat.h"

namespace idgen::online {
namespace {

void check_superuser() {
  if (!superuser()) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("must be superuser to use idgen_online"));
  }
}

// What a narrow type becomes; InvalidOid for any other.
Oid wide_type(Oid type) {
  const Oid base = getBaseType(type);
  if (base == INT2ARRAYOID || base == INT4ARRAYOID) {
    return INT8ARRAYOID;
  }
  return base == INT2OID || base == INT4OID ? INT8OID : InvalidOid;
}

bool same_column(Form_pg_attribute column, Form_pg_attribute other, Widening widening) {
  if (column->attisdropped != other->attisdropped) {
    return false;
  }
  if (widening == Widening::allowed && !column->attisdropped &&
      column->atttypid != other->atttypid && other->atttypid == wide_type(column->atttypid)) {
    return true;
  }
  // A dropped column has no type, but older rows still hold values of its length.
  return column->attlen == other->attlen && column->attalign == other->attalign &&
         (column->attisdropped ||
          (column->atttypid == other->atttypid && column->atttypmod == other->atttypmod &&
           column->attcollation == other->attcollation));
}

Datum storage_options_of(Oid relation) {
  HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relation));
  if (row == nullptr) {
    return 0;
  }
  bool is_null = false;
  const Datum options = SysCacheGetAttr(RELOID, row, Anum_pg_class_reloptions, &is_null);
  return is_null ? 0 : options;
}

// Parsing can run the owner's code too: the check of a domain, for one.
IndexStmt* parse_index(Relation clone, const char* definition) {
  auto* statement =
      castNode(IndexStmt, linitial_node(RawStmt, raw_parser(definition, RAW_PARSE_DEFAULT))->stmt);
  return transformIndexStmt(RelationGetRelid(clone), statement, definition);
}

}  // namespace

Relation open_table(Oid table, LOCKMODE mode) {
  check_superuser();
  Relation opened = relation_open(table, mode);
  if (opened->rd_rel->relkind != RELKIND_RELATION || opened->rd_rel->relam != HEAP_TABLE_AM_OID ||
      opened->rd_rel->relpersistence == RELPERSISTENCE_TEMP || IsSystemRelation(opened)) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not an ordinary table", RelationGetRelationName(opened)));
  }
  return opened;
}

void raise_shapes_differ(Relation table, Relation other, const char* detail) {
  ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
          errmsg("tables \"%s\" and \"%s\" differ in shape", RelationGetRelationName(table),
                 RelationGetRelationName(other)),
          errdetail("%s", detail));
  pg_unreachable();
}

const char* column_difference(Relation table, Relation other, Widening widening) {
  const int count = RelationGetNumberOfAttributes(table);
  if (count != RelationGetNumberOfAttributes(other)) {
    return "The number of columns differs, counting dropped ones.";
  }
  for (int i = 0; i < count; ++i) {
    Form_pg_attribute other_column = TupleDescAttr(other->rd_att, i);
    // The rows of a table that got a column with a default lack that value, so they cannot move.
    if (!same_column(TupleDescAttr(table->rd_att, i), other_column, widening) ||
        other_column->atthasmissing) {
      return psprintf("Column %d differs.", i + 1);
    }
  }
  return nullptr;
}

void check_same_columns(Relation table, Relation other, Widening widening) {
  if (const char* difference = column_difference(table, other, widening)) {
    raise_shapes_differ(table, other, difference);
  }
}

std::span<const Datum> elements_of(ArrayType* array) {
  int16 length = 0;
  bool by_value = false;
  char alignment = 0;
  get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
  Datum* elements = nullptr;
  int count = 0;
  deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements, nullptr,
                    &count);
  return {elements, static_cast<size_t>(count)};
}

// _check_caller()
IDGEN_SQL_FUNCTION(idgen_online_check_caller) {
  check_superuser();
  PreventCommandDuringRecovery("idgen_online");
  if (IsTransactionBlock()) {
    ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
            errmsg("idgen_online cannot run inside a transaction block"),
            errhint("It commits as it goes. Send the CALL alone, with autocommit on."));
  }
  PG_RETURN_VOID();
}

// _clone(tbl regclass, clone_name name, widened smallint[]). CREATE TABLE ... LIKE would leave out
// dropped columns, and so lay its rows out differently.
IDGEN_SQL_FUNCTION(idgen_online_clone) {
  Relation table = open_table(PG_GETARG_OID(0), AccessShareLock);
  TupleDesc columns = CreateTupleDescCopy(RelationGetDescr(table));
  for (const Datum element : elements_of(PG_GETARG_ARRAYTYPE_P(2))) {
    const AttrNumber number = DatumGetInt16(element);
    if (number < 1 || number > columns->natts) {
      elog(ERROR, "table \"%s\" has no column %d", RelationGetRelationName(table), number);
    }
    const auto* narrow = TupleDescAttr(table->rd_att, number - 1);
    TupleDescInitEntry(columns, number, NameStr(narrow->attname), wide_type(narrow->atttypid), -1,
                       0);
  }
  pg::finish_columns(columns);

  const FormData_pg_class& original = *table->rd_rel;
  const Oid clone = heap_create_with_catalog(
      NameStr(*PG_GETARG_NAME(1)), get_func_namespace(fcinfo->flinfo->fn_oid),
      original.reltablespace, InvalidOid, InvalidOid, InvalidOid, original.relowner, original.relam,
      columns, NIL, RELKIND_RELATION, original.relpersistence, /*shared_relation=*/false,
      /*mapped_relation=*/false, ONCOMMIT_NOOP, storage_options_of(RelationGetRelid(table)),
      /*use_user_acl=*/false, /*allow_system_table_mods=*/false, /*is_internal=*/true, InvalidOid,
      nullptr);
  CommandCounterIncrement();
  NewHeapCreateToastTable(clone, storage_options_of(original.reltoastrelid), AccessExclusiveLock,
                          InvalidOid);
  table_close(table, NoLock);
  PG_RETURN_OID(clone);
}

// _build_index(original regclass, clone regclass, definition text, index_name name). Never unique:
// the rows of a twin are of different ages until it has caught up.
IDGEN_SQL_FUNCTION(idgen_online_build_index) {
  Relation clone = open_table(PG_GETARG_OID(1), ShareLock);
  const Oid tablespace = get_rel_tablespace(PG_GETARG_OID(0));
  run_as_owner(clone, [&] {
    IndexStmt* index = parse_index(clone, text_to_cstring(PG_GETARG_TEXT_PP(2)));
    index->idxname = NameStr(*PG_GETARG_NAME(3));
    index->unique = false;
    index->nulls_not_distinct = false;
    index->tableSpace =
        get_tablespace_name(tablespace != InvalidOid ? tablespace : MyDatabaseTableSpace);
    relation_close(clone, NoLock);
    define_index(PG_GETARG_OID(1), index);
  });
  PG_RETURN_VOID();
}

// _parse(clone regclass, expressions text). Returns their tree, as the catalogs would store it.
IDGEN_SQL_FUNCTION(idgen_online_parse) {
  Relation clone = open_table(PG_GETARG_OID(0), AccessShareLock);
  const char* definition = psprintf("CREATE INDEX ON clone (key) WHERE ROW(%s) IS NULL",
                                    text_to_cstring(PG_GETARG_TEXT_PP(1)));
  const char* tree = nullptr;
  run_as_owner(clone, [&] { tree = nodeToString(parse_index(clone, definition)->whereClause); });
  table_close(clone, NoLock);
  return CStringGetTextDatum(tree);
}

}  // namespace idgen::online
