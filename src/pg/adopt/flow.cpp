// Traces the value of an expression back to columns, variables and casts.
// NOLINTBEGIN(misc-no-recursion): trees are walked as PostgreSQL walks them, with a check of the
// stack.
#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <new>
#include <string_view>

#include "pg/adopt/analysis.h"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_rewrite.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteSupport.h"
#include "utils/regproc.h"
}

namespace idgen::pg::adopt {
namespace {

struct KnownColumn {
  std::int64_t key;
  Flow flow;
  bool is_left;
};

KnownColumn& entry_of(Analysis& analysis, const Column& column, bool* found) {
  const std::int64_t key =
      std::int64_t{column.table} << 16 | static_cast<std::uint16_t>(column.number);
  auto& entry = *static_cast<KnownColumn*>(hash_search(analysis.known, &key, HASH_ENTER, found));
  if (!*found) {
    entry = {key, {}, false};
  }
  return entry;
}

Oid scalar_of(Oid type) {
  const Oid element = get_base_element_type(type);
  return getBaseType(element != InvalidOid ? element : type);
}

bool is_one_of(const char* name, std::initializer_list<std::string_view> names) {
  return name != nullptr && std::ranges::count(names, name) > 0;
}

Flow flow_of_all(Analysis& analysis, const List* expressions, const Scope& scope) {
  Flow flow;
  for (Node* expression : items(expressions)) {
    flow.add(flow_of(analysis, expression, scope));
  }
  return flow;
}

Flow flow_of_output(Analysis& analysis, const Query* query, AttrNumber number, const Scope* outer) {
  const Scope scope = scope_of(query, outer);
  Flow flow;
  if (query->setOperations != nullptr) {
    for (const auto* part : items<RangeTblEntry>(query->rtable)) {
      if (part->rtekind == RTE_SUBQUERY) {
        flow.add(flow_of_output(analysis, part->subquery, number, &scope));
      }
    }
  } else if (const TargetEntry* entry = get_tle_by_resno(
                 query->commandType == CMD_SELECT ? query->targetList : query->returningList,
                 number)) {
    flow = flow_of(analysis, as_node(entry->expr), scope);
  }
  return flow;
}

Flow flow_of_common_table(Analysis& analysis, const RangeTblEntry* entry, AttrNumber number,
                          const Scope* scope) {
  for (Index up = entry->ctelevelsup; up > 0 && scope != nullptr; --up) {
    scope = scope->outer;
  }
  for (const auto* table : items<CommonTableExpr>(scope != nullptr ? scope->common_tables : NIL)) {
    if (!entry->self_reference && std::strcmp(table->ctename, entry->ctename) == 0 &&
        IsA(table->ctequery, Query)) {
      return flow_of_output(analysis, castNode(Query, table->ctequery), number, scope);
    }
  }
  return {};
}

Flow flow_of_field(Analysis& analysis, Oid type, AttrNumber number) {
  const Oid table = get_typ_typrelid(getBaseType(type));
  return table != InvalidOid ? flow_of(analysis, Column{table, number}) : Flow{};
}

Flow flow_of_functions(Analysis& analysis, const RangeTblEntry* entry, int number,
                       const Scope& scope) {
  for (const auto* function : items<RangeTblFunction>(entry->functions)) {
    if (number <= function->funccolcount) {
      const Oid type = exprType(function->funcexpr);
      return type_is_rowtype(type) ? flow_of_field(analysis, type, static_cast<AttrNumber>(number))
                                   : flow_of(analysis, function->funcexpr, scope);
    }
    number -= function->funccolcount;
  }
  return {};
}

Flow flow_of_variable(Analysis& analysis, const Var* variable, const Scope* scope) {
  for (Index up = variable->varlevelsup; up > 0 && scope != nullptr; --up) {
    scope = scope->outer;
  }
  const AttrNumber number = variable->varattno;
  if (scope == nullptr || number <= 0) {
    return {};
  }
  if (scope->table != InvalidOid) {
    return flow_of(analysis, Column{scope->table, number});
  }
  const auto nth = [&](const List* list) {
    return number <= list_length(list) ? items(list)[number - 1] : nullptr;
  };
  const auto* entry = rt_fetch(variable->varno, scope->range_table);
  Flow flow;
  switch (entry->rtekind) {
    case RTE_RELATION:
      return flow_of(analysis, Column{entry->relid, number});
    case RTE_SUBQUERY:
      return flow_of_output(analysis, entry->subquery, number, scope);
    case RTE_CTE:
      return flow_of_common_table(analysis, entry, number, scope);
    case RTE_FUNCTION:
      return flow_of_functions(analysis, entry, number, *scope);
    case RTE_VALUES:
      for (const auto* row : items<List>(entry->values_lists)) {
        flow.add(flow_of(analysis, nth(row), *scope));
      }
      return flow;
    case RTE_NAMEDTUPLESTORE:
      return items<Value>(find_value(analysis.tables, entry->enrname)->fields)[number - 1]->flow;
    default:
      return flow_of(
          analysis,
          nth(entry->rtekind == RTE_JOIN ? entry->joinaliasvars : grouped_expressions(entry)),
          *scope);
  }
}

// An explicit cast to a narrow type ends the trace, since the check of that cast has reported it.
Flow flow_of_cast(Analysis& analysis, Node* cast, Node* argument, CoercionForm form,
                  const Scope& scope) {
  if (form == COERCE_IMPLICIT_CAST || !is_narrow(exprType(cast)) || is_narrow(exprType(argument))) {
    return flow_of(analysis, argument, scope);
  }
  const Oid from = scalar_of(exprType(argument));
  const bool may_be_id = from != NUMERICOID && from != FLOAT4OID && from != FLOAT8OID &&
                         from != BOOLOID && !IsA(argument, Const) && !IsA(argument, Aggref) &&
                         !IsA(argument, WindowFunc);
  return {.narrowed_by =
              may_be_id ? psprintf("a cast to %s", format_type_be(exprType(cast))) : nullptr};
}

// These of PostgreSQL's functions return one of their arguments, an element of one, or an array of
// them.
Flow flow_of_call(Analysis& analysis, Oid function, Oid type, const List* arguments,
                  const Scope& scope) {
  if (is_users_function(function)) {
    if (is_narrow(type)) {
      return {.narrowed_by = psprintf("the result of %s", format_procedure_qualified(function))};
    }
    return {.ids = scalar_of(type) == INT8OID ? bms_make_singleton(kAnyId) : nullptr};
  }
  Oid* declared = nullptr;
  int count = 0;
  if (!IsPolymorphicType(get_func_signature(function, &declared, &count))) {
    return is_one_of(get_func_name(function), {"min", "max", "abs"})
               ? flow_of_all(analysis, arguments, scope)
               : Flow{};
  }
  Flow flow;
  for (int i = 0; i < std::min(count, list_length(arguments)); ++i) {
    if (IsPolymorphicType(declared[i])) {
      flow.add(flow_of(analysis, items(arguments)[i], scope));
    }
  }
  return flow;
}

// A sum or a product is as large as an ID. A remainder, a quotient or the difference of two is not.
Flow flow_of_operator(Analysis& analysis, const OpExpr* operation, const Scope& scope) {
  const char* name = get_opname(operation->opno);
  if (!is_one_of(name, {"+", "-", "*"})) {
    return is_one_of(name, {"||"}) && type_is_array(operation->opresulttype)
               ? flow_of_all(analysis, operation->args, scope)
               : Flow{};
  }
  Bitmapset* ids = nullptr;
  for (Node* argument : items(operation->args)) {
    Bitmapset* more = flow_of(analysis, argument, scope).ids;
    ids = *name == '-' && ids != nullptr && more != nullptr ? nullptr : bms_union(ids, more);
  }
  return {.ids = ids};
}

}  // namespace

void Flow::add(const Flow& other) {
  ids = bms_union(ids, other.ids);
  if (narrowed_by == nullptr) {
    narrowed_by = other.narrowed_by;
    is_column = other.is_column;
  }
}

bool is_narrow(Oid type) {
  const Oid scalar = scalar_of(type);
  return scalar == INT2OID || scalar == INT4OID;
}

bool loses_ids(Oid type) {
  return is_narrow(type) || scalar_of(type) == FLOAT4OID || scalar_of(type) == FLOAT8OID;
}

Oid widened(Oid type) {
  if (!is_narrow(type)) {
    return type;
  }
  return get_base_element_type(type) != InvalidOid ? INT8ARRAYOID : INT8OID;
}

const char* column_name(const Column& column) {
  const char* table = get_rel_name(column.table);
  const char* name = get_attname(column.table, column.number, true);
  if (table == nullptr || name == nullptr) {
    return "a column that has been dropped";
  }
  return psprintf(
      "%s.%s",
      quote_qualified_identifier(get_namespace_name(get_rel_namespace(column.table)), table),
      quote_identifier(name));
}

bool is_users_function(Oid function) {
  return function >= FirstNormalObjectId &&
         getExtensionOfObject(ProcedureRelationId, function) == InvalidOid;
}

void add_column(Analysis& analysis, const Column& column, bool holds_ids) {
  if (analysis.known == nullptr) {
    HASHCTL shape{};
    shape.keysize = sizeof(KnownColumn::key);
    shape.entrysize = sizeof(KnownColumn);
    shape.hcxt = CurrentMemoryContext;
    analysis.known =
        hash_create("idgen analysis", 256, &shape, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
  }
  bool found = false;
  KnownColumn& entry = entry_of(analysis, column, &found);
  entry.is_left = !holds_ids;
  if (holds_ids && !found) {
    entry.flow.ids = bms_make_singleton(list_length(analysis.columns));
    analysis.columns = lappend(analysis.columns, new (palloc(sizeof(Column))) Column(column));
  }
}

void add_sequence(Analysis& analysis, const Column& key, Oid sequence) {
  for (const Oid relation : {sequence, key.table}) {
    bool found = false;
    entry_of(analysis, {relation, 0}, &found).flow.add(flow_of(analysis, key));
  }
}

bool is_left(Analysis& analysis, const Column& column) {
  static_cast<void>(flow_of(analysis, column));
  bool found = false;
  return entry_of(analysis, column, &found).is_left;
}

// The entry is empty while a view is being traced, which ends a circle of views.
Flow flow_of(Analysis& analysis, const Column& column) {
  bool found = false;
  KnownColumn& entry = entry_of(analysis, column, &found);
  if (!found && column.number > 0) {
    Flow flow;
    if (HeapTuple rule = SearchSysCacheCopy2(RULERELNAME, ObjectIdGetDatum(column.table),
                                             CStringGetDatum(ViewSelectRuleName))) {
      bool is_null = false;
      const auto* actions = static_cast<List*>(stringToNode(TextDatumGetCString(
          SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action, &is_null))));
      flow = flow_of_output(analysis, linitial_node(Query, actions), column.number, nullptr);
    } else if (column.table >= FirstNormalObjectId &&
               get_rel_relkind(column.table) != RELKIND_COMPOSITE_TYPE &&
               is_narrow(get_atttype(column.table, column.number))) {
      flow = {.narrowed_by = psprintf("column %s", column_name(column)), .is_column = true};
    }
    // The entry outlasts the memory of the object being read.
    MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(analysis.columns));
    entry.flow = {bms_copy(flow.ids),
                  flow.narrowed_by != nullptr ? pstrdup(flow.narrowed_by) : nullptr,
                  flow.is_column};
    MemoryContextSwitchTo(caller);
  }
  return entry.flow;
}

Flow flow_of(Analysis& analysis, Node* expression, const Scope& scope) {
  check_stack_depth();
  CHECK_FOR_INTERRUPTS();
  if (expression == nullptr) {
    return {};
  }
  const auto of = [&](auto* part) { return flow_of(analysis, as_node(part), scope); };
  if (const auto [argument, form] = cast_argument(expression); argument != nullptr) {
    return flow_of_cast(analysis, expression, argument, form, scope);
  }
  Flow flow;
  switch (nodeTag(expression)) {
    case T_Var:
      return flow_of_variable(analysis, castNode(Var, expression), &scope);
    case T_Param: {
      const auto* parameter = castNode(Param, expression);
      if (parameter->paramkind == PARAM_SUBLINK && scope.sublink != nullptr) {
        return flow_of_output(analysis, castNode(Query, scope.sublink->subselect),
                              static_cast<AttrNumber>(parameter->paramid), &scope);
      }
      const bool is_ours = parameter->paramkind == PARAM_EXTERN &&
                           parameter->paramid <= list_length(analysis.values);
      return is_ours ? items<Value>(analysis.values)[parameter->paramid - 1]->flow : Flow{};
    }
    case T_SubLink: {
      const auto* link = castNode(SubLink, expression);
      const bool has_value =
          link->subLinkType == EXPR_SUBLINK || link->subLinkType == ARRAY_SUBLINK;
      return has_value ? flow_of_output(analysis, castNode(Query, link->subselect), 1, &scope)
                       : Flow{};
    }
    case T_FieldSelect:
      return flow_of_field(analysis, exprType(as_node(castNode(FieldSelect, expression)->arg)),
                           castNode(FieldSelect, expression)->fieldnum);
    case T_FuncExpr:
      return flow_of_call(analysis, castNode(FuncExpr, expression)->funcid, exprType(expression),
                          castNode(FuncExpr, expression)->args, scope);
    case T_Aggref:
      return flow_of_call(analysis, castNode(Aggref, expression)->aggfnoid, exprType(expression),
                          castNode(Aggref, expression)->args, scope);
    case T_WindowFunc:
      return flow_of_call(analysis, castNode(WindowFunc, expression)->winfnoid,
                          exprType(expression), castNode(WindowFunc, expression)->args, scope);
    case T_OpExpr:
      return flow_of_operator(analysis, castNode(OpExpr, expression), scope);
    case T_CaseExpr:
      for (const auto* branch : items<CaseWhen>(castNode(CaseExpr, expression)->args)) {
        flow.add(of(branch->result));
      }
      flow.add(of(castNode(CaseExpr, expression)->defresult));
      return flow;
    case T_SubscriptingRef:
      flow = of(castNode(SubscriptingRef, expression)->refexpr);
      flow.add(of(castNode(SubscriptingRef, expression)->refassgnexpr));
      return flow;
    case T_NullIfExpr:
      return of(linitial(castNode(NullIfExpr, expression)->args));
    case T_ArrayExpr:
    case T_CoalesceExpr:
    case T_MinMaxExpr:
    case T_NamedArgExpr:
    case T_TargetEntry:
      for_each_child(expression, [&](Node* child) { flow.add(of(child)); });
      return flow;
    case T_List:
      return flow_of_all(analysis, castNode(List, expression), scope);
    default:
      return {};
  }
}

Scope scope_of(const Query* query, const Scope* outer) {
  return {outer, query->rtable, query->cteList};
}

List* fields_of(Analysis& analysis, Oid table) {
  List* fields = NIL;
  for (AttrNumber number = 1;
       HeapTuple row = SearchSysCacheCopy2(ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(number));
       ++number) {
    if (const auto* column = reinterpret_cast<Form_pg_attribute>(GETSTRUCT(row));
        !column->attisdropped) {
      const Flow flow = flow_of(analysis, Column{table, number});
      const bool adapts = flow.ids != nullptr || is_left(analysis, {table, number});
      fields = lappend(
          fields,
          new_value({NameStr(column->attname), column->atttypid, flow, flow.ids != nullptr,
                     adapts ? nullptr : psprintf("column %s", column_name({table, number}))}));
    }
  }
  return fields;
}

List* outputs_of(Analysis& analysis, const Query* query) {
  List* outputs = NIL;
  for (const auto* entry : items<TargetEntry>(
           query->commandType == CMD_SELECT ? query->targetList : query->returningList)) {
    if (entry->resjunk) {
      continue;
    }
    Value value{entry->resname != nullptr ? entry->resname : "", exprType(as_node(entry->expr)),
                flow_of_output(analysis, query, entry->resno, nullptr)};
    // The query may have been analysed with the wider types. This recovers today's.
    for (int id = kAnyId; (id = bms_next_member(value.flow.ids, id)) > 0 && !value.widens;) {
      const Column& source = *items<Column>(analysis.columns)[id];
      value.widens = is_narrow(get_atttype(source.table, source.number));
    }
    if (value.widens && scalar_of(value.type) == INT8OID) {
      value.type = type_is_array(value.type) ? INT4ARRAYOID : INT4OID;
    }
    outputs = lappend(outputs, new_value(value));
  }
  return outputs;
}

}  // namespace idgen::pg::adopt
// NOLINTEND(misc-no-recursion)
