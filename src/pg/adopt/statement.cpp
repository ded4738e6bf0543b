// Analyses one statement of a function, with the function's variables and the columns' wider types.
#include <cstring>
#include <new>

#include "pg/adopt/analysis.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "parser/parse_type.h"
#include "parser/parser.h"
#include "utils/queryenvironment.h"
#include "utils/resowner.h"
}

namespace idgen::pg::adopt {
namespace {

struct Parse {
  Analysis& analysis;
  const Names& names;
  bool is_wide;
  Bitmapset* widened_ids = nullptr;
};

Oid type_of(Parse& parse, const Value& value) {
  if (!parse.is_wide || !value.widens || !is_narrow(value.type)) {
    return value.type;
  }
  parse.widened_ids = bms_union(parse.widened_ids, value.flow.ids);
  return widened(value.type);
}

Node* parameter_for(Parse& parse, Value* value) {
  if (value == nullptr) {
    return nullptr;
  }
  parse.analysis.values = lappend(parse.analysis.values, value);
  auto* parameter = new_node<Param>(T_Param);
  parameter->paramkind = PARAM_EXTERN;
  parameter->paramid = list_length(parse.analysis.values);
  parameter->paramtype = type_of(parse, *value);
  parameter->paramtypmod = parameter->location = -1;
  parameter->paramcollid = get_typcollation(value->type);
  return as_node(parameter);
}

Node* variable_for(Parse& parse, const ColumnRef* reference) {
  const auto parts = items(reference->fields);
  const auto name = [&](std::size_t at) {
    return at < parts.size() && IsA(parts[at], String) ? strVal(parts[at]) : nullptr;
  };
  int used = 0;
  Value* value =
      name(0) != nullptr ? parse.names.find(parse.names.context, name(0), name(1), &used) : nullptr;
  return parameter_for(parse, value != nullptr && name(used) != nullptr
                                  ? find_value(value->fields, name(used))
                                  : value);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the subqueries are nested.
const Scope* scope_in(const ParseState* state) {
  return state == nullptr
             ? nullptr
             : new (palloc(sizeof(Scope)))
                   Scope{scope_in(state->parentParseState), state->p_rtable, state->p_ctenamespace};
}

Node* before_column(ParseState* state, ColumnRef* reference) {
  auto& parse = *static_cast<Parse*>(state->p_ref_hook_state);
  return parse.names.prefers_variables ? variable_for(parse, reference) : nullptr;
}

// The hook may not replace a column, so it changes the column's type in place.
Node* after_column(ParseState* state, ColumnRef* reference, Node* column) {
  auto& parse = *static_cast<Parse*>(state->p_ref_hook_state);
  if (column == nullptr) {
    return variable_for(parse, reference);
  }
  if (IsA(column, Var) && is_narrow(exprType(column))) {
    const Flow flow = flow_of(parse.analysis, column, *scope_in(state));
    castNode(Var, column)->vartype =
        type_of(parse, {"", exprType(column), flow, bms_next_member(flow.ids, kAnyId) > 0});
  }
  return nullptr;
}

Node* numbered_parameter(ParseState* state, ParamRef* reference) {
  auto& parse = *static_cast<Parse*>(state->p_ref_hook_state);
  int used = 0;
  return parameter_for(parse, parse.names.find(parse.names.context,
                                               psprintf("$%d", reference->number), nullptr, &used));
}

bool is_string(const Node* node) {
  return IsA(node, A_Const) && !castNode(A_Const, node)->isnull &&
         IsA(&castNode(A_Const, node)->val, String);
}

// Analysing '{1}'::some_domain[] would run the domain's check, so strings become nulls. The names
// of sequences are needed, and are made plain text.
// NOLINTNEXTLINE(misc-no-recursion): the walker checks the stack.
bool blank_strings(Node* node,
                   void* /*context*/) {  // NOLINT(misc-no-recursion): the walker checks the stack
  if (node == nullptr) {
    return false;
  }
  if (is_string(node)) {
    castNode(A_Const, node)->isnull = true;
  } else if (const auto* cycle = IsA(node, CommonTableExpr)
                                     ? castNode(CommonTableExpr, node)->cycle_clause
                                     : nullptr) {
    blank_strings(cycle->cycle_mark_value, nullptr);
    blank_strings(cycle->cycle_mark_default, nullptr);
  } else if (IsA(node, FuncCall)) {
    const char* name = strVal(llast(castNode(FuncCall, node)->funcname));
    if (std::strcmp(name, "nextval") == 0 || std::strcmp(name, "currval") == 0 ||
        std::strcmp(name, "pg_get_serial_sequence") == 0) {
      const auto* before = static_cast<List*>(copyObjectImpl(castNode(FuncCall, node)->args));
      walk_raw_children(node, blank_strings);
      for (int i = 0; i < list_length(before); ++i) {
        Node* argument = items(before)[i];
        argument = IsA(argument, TypeCast) ? castNode(TypeCast, argument)->arg : argument;
        if (is_string(argument)) {
          auto* cast = new_node<TypeCast>(T_TypeCast);
          cast->arg = argument;
          cast->typeName = makeTypeNameFromOid(TEXTOID, -1);
          items(castNode(FuncCall, node)->args)[i] = as_node(cast);
        }
      }
      return false;
    }
  }
  return walk_raw_children(node, blank_strings);
}

QueryEnvironment* environment_for(Parse& parse) {
  QueryEnvironment* environment = create_queryEnv();
  for (const auto* table : items<Value>(parse.analysis.tables)) {
    TupleDesc shape = CreateTemplateTupleDesc(list_length(table->fields));
    AttrNumber number = 0;
    for (const auto* field : items<Value>(table->fields)) {
      TupleDescInitEntry(shape, ++number, field->name, field->type, -1, 0);
    }
    finish_columns(shape);
    auto* relation =
        static_cast<EphemeralNamedRelation>(palloc0(sizeof(EphemeralNamedRelationData)));
    relation->md = {pstrdup(table->name), InvalidOid, shape, ENR_NAMED_TUPLESTORE, 0};
    register_ENR(environment, relation);
  }
  return environment;
}

List* analyse_and_check(Parse& parse, const Node* statement) {
  auto* copy = as_node(copyObjectImpl(statement));
  blank_strings(IsA(copy, CallStmt) ? as_node(castNode(CallStmt, copy)->funccall) : copy, nullptr);
  ParseState* state = make_parsestate(nullptr);
  state->p_pre_columnref_hook = before_column;
  state->p_post_columnref_hook = after_column;
  state->p_paramref_hook = numbered_parameter;
  state->p_ref_hook_state = &parse;
  state->p_queryEnv = environment_for(parse);
  Query* query = transformStmt(state, copy);
  free_parsestate(state);
  check_tree(parse.analysis,
             IsA(copy, CallStmt) ? as_node(castNode(CallStmt, query->utilityStmt)->funcexpr)
                                 : as_node(query),
             {});
  return outputs_of(parse.analysis, query);
}

Outcome check_query(Analysis& analysis, const Node* statement, const Names& names) {
  Outcome outcome;
  Parse wide{analysis, names, true};
  const ErrorData* error = attempt([&] { outcome.outputs = analyse_and_check(wide, statement); });
  if (error == nullptr) {
    return outcome;
  }
  const auto findings = [&] {
    return tuplestore_tuple_count(
        reinterpret_cast<ReturnSetInfo*>(analysis.call->resultinfo)->setResult);
  };
  const auto before = findings();
  Parse narrow{analysis, names, false};
  if (const ErrorData* today =
          attempt([&] { outcome.outputs = analyse_and_check(narrow, statement); })) {
    outcome.failure = today->message;
    // That is what is left when a variable has been made bigint, and the function that takes it
    // not.
    if (today->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION &&
        std::strstr(today->message, "bigint") != nullptr) {
      report(analysis, analysis.touched, "uses",
             psprintf(" and fails already: %s. Create that function.", today->message));
    }
  } else if (findings() == before && (error->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION ||
                                      error->sqlerrcode == ERRCODE_AMBIGUOUS_FUNCTION)) {
    report(analysis, wide.widened_ids, "will fail once",
           psprintf(" is bigint: %s. Change that statement.", error->message));
  } else if (findings() == before) {
    outcome.failure = error->message;
  }
  return outcome;
}

void add_table(Analysis& analysis, const RangeVar* name, List* fields) {
  analysis.tables = list_delete_ptr(analysis.tables, find_value(analysis.tables, name->relname));
  analysis.tables = lappend(
      analysis.tables, new_value({.name = name->relname, .type = RECORDOID, .fields = fields}));
}

Outcome create_table(Analysis& analysis, const CreateStmt* statement) {
  List* fields = NIL;
  const ErrorData* error = attempt([&] {
    for (Node* element : items(statement->tableElts)) {
      if (IsA(element, TableLikeClause)) {
        fields = list_concat(
            fields,
            fields_of(analysis, RangeVarGetRelid(castNode(TableLikeClause, element)->relation,
                                                 NoLock, false)));
      } else if (IsA(element, ColumnDef)) {
        const auto* column = castNode(ColumnDef, element);
        fields = lappend(fields,
                         new_value({.name = column->colname,
                                    .type = typenameTypeId(nullptr, column->typeName),
                                    .label = psprintf("column %s.%s", statement->relation->relname,
                                                      column->colname)}));
      }
    }
    add_table(analysis, statement->relation, fields);
  });
  return {.failure = error != nullptr ? error->message : nullptr};
}

// The parser lets no statement change a table that does not exist yet. So this reads what the
// statement would store, with a SELECT.
Outcome change_table(Analysis& analysis, const Node* statement, Value& table, const Names& names) {
  auto* select = new_node<SelectStmt>(T_SelectStmt);
  const List* targets = NIL;
  if (IsA(statement, InsertStmt)) {
    const auto* insert = castNode(InsertStmt, statement);
    select = insert->selectStmt != nullptr
                 ? static_cast<SelectStmt*>(copyObjectImpl(insert->selectStmt))
                 : select;
    select->withClause = select->withClause != nullptr ? select->withClause : insert->withClause;
    targets = insert->cols;
  } else if (IsA(statement, UpdateStmt)) {
    const auto* update = castNode(UpdateStmt, statement);
    targets = select->targetList = update->targetList;
    select->fromClause = lcons(update->relation, list_copy(update->fromClause));
    select->whereClause = update->whereClause;
    select->withClause = update->withClause;
  } else {
    const auto* removal = castNode(DeleteStmt, statement);
    select->fromClause = lcons(removal->relation, list_copy(removal->usingClause));
    select->whereClause = removal->whereClause;
    select->withClause = removal->withClause;
  }
  const Outcome read = check_query(analysis, as_node(select), names);
  const List* named = targets != NIL ? targets : table.fields;
  for (int i = 0; i < list_length(read.outputs) && i < list_length(named); ++i) {
    if (Value* field = targets != NIL ? find_value(table.fields, items<ResTarget>(targets)[i]->name)
                                      : items<Value>(named)[i]) {
      check_assignment(analysis, *items<Value>(read.outputs)[i], *field);
    }
  }
  return {.failure = read.failure};
}

}  // namespace

Value* new_value(const Value& value) { return new (palloc(sizeof(Value))) Value(value); }

Value* find_value(const List* values, const char* name) {
  for (Value* value : items<Value>(values)) {
    if (std::strcmp(value->name, name) == 0) {
      return value;
    }
  }
  return nullptr;
}

Outcome check_statement(Analysis& analysis, const Node* statement, const Names& names) {
  const RangeVar* target = nullptr;
  switch (nodeTag(statement)) {
    case T_CreateStmt:
      return create_table(analysis, castNode(CreateStmt, statement));
    case T_CreateTableAsStmt: {
      const auto* create = castNode(CreateTableAsStmt, statement);
      if (!IsA(create->query, SelectStmt)) {
        return {.failure = "it runs a prepared statement"};
      }
      const Outcome read = check_query(analysis, create->query, names);
      for (int i = 0; i < list_length(read.outputs) && i < list_length(create->into->colNames);
           ++i) {
        items<Value>(read.outputs)[i]->name = strVal(items(create->into->colNames)[i]);
      }
      add_table(analysis, create->into->rel, read.outputs);
      return {.failure = read.failure};
    }
    case T_DoStmt:
    case T_ExecuteStmt:
      return {.failure = "it runs dynamic SQL"};
    case T_InsertStmt:
      target = castNode(InsertStmt, statement)->relation;
      break;
    case T_UpdateStmt:
      target = castNode(UpdateStmt, statement)->relation;
      break;
    case T_DeleteStmt:
      target = castNode(DeleteStmt, statement)->relation;
      break;
    case T_SelectStmt:
    case T_MergeStmt:
    case T_CallStmt:
      break;
    default:
      return {};  // no value passes through it
  }
  Value* table = target != nullptr && target->schemaname == nullptr
                     ? find_value(analysis.tables, target->relname)
                     : nullptr;
  return table != nullptr ? change_table(analysis, statement, *table, names)
                          : check_query(analysis, statement, names);
}

}  // namespace idgen::pg::adopt
