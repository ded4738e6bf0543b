// idgen._analyze(): what would break if these columns held 64-bit IDs. See README.md.
#include <array>
#include <cstring>
#include <optional>

#include "pg/adopt/analysis.h"

namespace idgen::pg::adopt {
namespace {

// The columns of idgen._code_objects().
enum Field { kSubject = 1, kFunction, kPath, kTable, kTarget, kTree, kOldRows, kNewRows };

std::optional<Datum> field(HeapTuple row, TupleDesc shape, int number) {
  bool is_null = false;
  const Datum value = heap_getattr(row, number, shape, &is_null);
  return is_null ? std::nullopt : std::optional{value};
}

// idgen's own functions pin the search_path, and so hide the one under which the user's functions
// run.
const char* callers_path() {
  const char* path = GetConfigOption("search_path", false, false);
  for (const GucStack* saved = find_setting("search_path")->stack;
       saved != nullptr && std::strcmp(path, "pg_catalog, pg_temp") == 0; saved = saved->prev) {
    path = saved->prior.val.stringval;
  }
  return pstrdup(path);
}

void check_object(Analysis& analysis, HeapTuple row, TupleDesc shape, const char* outer_path) {
  const auto string = [&](Field number) {
    const auto value = field(row, shape, number);
    return value ? TextDatumGetCString(*value) : nullptr;
  };
  const Oid function = DatumGetObjectId(field(row, shape, kFunction).value_or(0));
  const Oid table = DatumGetObjectId(field(row, shape, kTable).value_or(0));
  Node* tree = string(kTree) != nullptr ? as_node(stringToNode(string(kTree))) : nullptr;
  analysis.subject = string(kSubject);
  analysis.line = 0;
  analysis.values = analysis.tables = NIL;
  analysis.touched = analysis.inserted = nullptr;

  if (function != InvalidOid) {
    // Without a path of its own, a function is taken to find the caller's schemas and then its own.
    const char* home = quote_identifier(get_namespace_name(get_func_namespace(function)));
    const char* path = string(kPath) != nullptr
                           ? string(kPath)
                           : psprintf("%s, %s", *outer_path != '\0' ? outer_path : home, home);
    const int level = NewGUCNestLevel();
    set_config_option("search_path", path, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                      false);
    check_routine(analysis, function, {table, string(kOldRows), string(kNewRows)}, tree);
    AtEOXact_GUC(true, level);
    return;
  }
  const Scope scope{.table = table};
  const ErrorData* error = attempt([&] {
    check_tree(analysis, tree, scope);
    if (const auto target = field(row, shape, kTarget)) {
      check_store(analysis, flow_of(analysis, tree, scope), {table, DatumGetInt16(*target)});
    }
  });
  if (error != nullptr) {
    report_unchecked(analysis, error->message);
  }
}

}  // namespace

// Its arguments are the columns that hold IDs, those to be left alone, and the keys that will
// lose their sequences.
IDGEN_SQL_FUNCTION(idgen_analyze) {
  InitMaterializedSRF(fcinfo, 0);
  const char* outer_path = callers_path();
  Analysis analysis{};
  analysis.call = fcinfo;
  SPI_connect();
  analysis.columns = lappend(NIL, palloc0(sizeof(Column)));

  const Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
  std::array<Oid, 3> types{type, type, type};
  std::array<Datum, 3> values{PG_GETARG_DATUM(0), PG_GETARG_DATUM(1), PG_GETARG_DATUM(2)};
  SPI_execute_with_args("SELECT * FROM idgen._analysed_columns($1, $2, $3)", 3, types.data(),
                        values.data(), nullptr, true, 0);
  for (HeapTuple row : std::span(SPI_tuptable->vals, SPI_processed)) {
    const auto value = [&](int number) {
      return field(row, SPI_tuptable->tupdesc, number).value_or(0);
    };
    add_column(analysis, {DatumGetObjectId(value(1)), DatumGetInt16(value(2))},
               DatumGetBool(value(3)));
    if (const Oid sequence = DatumGetObjectId(value(4)); sequence != InvalidOid) {
      add_sequence(analysis, {DatumGetObjectId(value(1)), DatumGetInt16(value(2))}, sequence);
    }
  }

  if (analysis.known != nullptr) {
    SPI_execute("SELECT * FROM idgen._code_objects()", true, 0);
    const SPITupleTable* objects = SPI_tuptable;
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "idgen analysis", ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(scratch);
    for (HeapTuple row : std::span(objects->vals, SPI_processed)) {
      check_object(analysis, row, objects->tupdesc, outer_path);
      MemoryContextReset(scratch);
    }
  }
  SPI_finish();
  return 0;
}

// A procedure cannot commit there, and PostgreSQL's own error does not say why.
IDGEN_SQL_FUNCTION(idgen_in_transaction_block) { PG_RETURN_BOOL(IsTransactionBlock()); }

}  // namespace idgen::pg::adopt
