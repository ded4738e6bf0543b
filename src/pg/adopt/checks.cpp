// Walks an analysed tree, and reports each place where an ID meets something too narrow for it.
// NOLINTBEGIN(misc-no-recursion): trees are walked as PostgreSQL walks them, with a check of the
// stack.
#include <array>
#include <cstring>

#include "pg/adopt/analysis.h"
#include "pg/base/row_builder.h"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "parser/parse_func.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "utils/regproc.h"
}

namespace idgen::pg::adopt {
namespace {

void add_finding(Analysis& analysis, int id, bool is_certain, const char* text) {
  const Column& column = *items<Column>(analysis.columns)[id];
  RowBuilder row;
  if (id != kAnyId) {
    row.datum(ObjectIdGetDatum(column.table)).datum(Int16GetDatum(column.number));
  } else {
    row.null().null();
  }
  const char* line = analysis.line > 0 ? psprintf(", line %d,", analysis.line) : "";
  row.boolean(is_certain)
      .text(psprintf("%s%s %s", analysis.subject, line, text))
      .add_to_set(analysis.call);
}

// The IDs that will give this expression another type. Those of a bigint leave it as it is.
Bitmapset* widening_ids(Analysis& analysis, Node* expression, const Scope& scope) {
  return is_narrow(exprType(expression))
             ? bms_del_member(bms_copy(flow_of(analysis, expression, scope).ids), kAnyId)
             : nullptr;
}

Bitmapset* still_narrow(const Analysis& analysis, const Bitmapset* ids) {
  Bitmapset* narrow = nullptr;
  for (int id = kAnyId; (id = bms_next_member(ids, id)) >= 0;) {
    const Column& column = *items<Column>(analysis.columns)[id];
    narrow =
        is_narrow(get_atttype(column.table, column.number)) ? bms_add_member(narrow, id) : narrow;
  }
  return narrow;
}

// A call's arguments as the parser will see them after the widening.
struct WideArguments {
  std::array<Oid, FUNC_MAX_ARGS> types{};
  List* names = NIL;
  Bitmapset* ids = nullptr;

  WideArguments(Analysis& analysis, const List* arguments, const Scope& scope) {
    int count = 0;
    for (Node* argument : items(arguments)) {
      if (IsA(argument, NamedArgExpr)) {
        names = lappend(names, castNode(NamedArgExpr, argument)->name);
        argument = as_node(castNode(NamedArgExpr, argument)->arg);
      }
      argument = strip_implicit_coercions(argument);
      const Bitmapset* widening = widening_ids(analysis, argument, scope);
      ids = bms_union(ids, widening);
      types[count++] = bms_is_empty(widening) ? exprType(argument) : widened(exprType(argument));
    }
  }
};

List* qualified(Oid schema, const char* name) {
  return lappend(lappend(NIL, makeString(get_namespace_name(schema))), makeString(pstrdup(name)));
}

void check_call(Analysis& analysis, const FuncExpr* call, const Scope& scope) {
  WideArguments arguments(analysis, call->args, scope);
  const bool is_users = is_users_function(call->funcid);
  for (Node* argument : items(is_users ? call->args : NIL)) {
    if (loses_ids(exprType(argument)) && !is_narrow(exprType(argument))) {
      report(analysis, flow_of(analysis, argument, scope).ids, "passes",
             psprintf(" to %s, which rounds it. Make that parameter bigint.",
                      format_procedure_qualified(call->funcid)));
    }
  }
  if (!bms_is_empty(arguments.ids) &&
      !function_exists(qualified(get_func_namespace(call->funcid), get_func_name(call->funcid)),
                       arguments.names, list_length(call->args), arguments.types.data(),
                       !call->funcvariadic)) {
    report(
        analysis, arguments.ids, "passes",
        psprintf(" to %s, which does not take bigint. %s", format_procedure_qualified(call->funcid),
                 is_users ? "Create a form of that function that does." : "Change that call."));
  }
}

const char* text_constant(Node* node) {
  node = strip_implicit_coercions(node);
  const bool is_text =
      IsA(node, Const) && exprType(node) == TEXTOID && !castNode(Const, node)->constisnull;
  return is_text ? TextDatumGetCString(castNode(Const, node)->constvalue) : nullptr;
}

Oid relation_named(const char* name) {
  return name != nullptr
             ? RangeVarGetRelid(
                   makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(name))), NoLock,
                   true)
             : InvalidOid;
}

// The column that a sequence's argument stands for, as far as constants tell.
Column column_of_sequence(Node* argument) {
  while (Node* inner = cast_argument(argument).first) {
    argument = inner;
  }
  if (IsA(argument, FuncExpr) && castNode(FuncExpr, argument)->funcid == F_PG_GET_SERIAL_SEQUENCE) {
    const auto names = items(castNode(FuncExpr, argument)->args);
    const Oid table = relation_named(text_constant(names[0]));
    const char* column = text_constant(names[1]);
    return {table, column != nullptr ? get_attnum(table, column) : AttrNumber{0}};
  }
  const bool is_oid = IsA(argument, Const) && exprType(argument) == REGCLASSOID;
  return {is_oid ? DatumGetObjectId(castNode(Const, argument)->constvalue)
                 : relation_named(text_constant(argument)),
          0};
}

void check_sequence_call(Analysis& analysis, const FuncExpr* call) {
  if (call->funcid == F_LASTVAL) {
    report(analysis, analysis.inserted, "asks lastval() for the new value of",
           ". Use INSERT ... RETURNING.");
  } else if (call->funcid == F_CURRVAL || call->funcid == F_NEXTVAL) {
    const bool draws = call->funcid == F_NEXTVAL;
    report(analysis, flow_of(analysis, column_of_sequence(as_node(linitial(call->args)))).ids,
           draws ? "calls nextval() on the sequence of" : "calls currval() on the sequence of",
           draws ? ". Call next_snowflake() instead." : ". Use INSERT ... RETURNING.");
  }
}

// The sum of integers is a bigint, and that of bigints a numeric, whose division keeps the
// fraction.
void check_dividend(Analysis& analysis, Node* dividend, const Scope& scope) {
  const Oid function = IsA(dividend, Aggref) ? castNode(Aggref, dividend)->aggfnoid : InvalidOid;
  if (function != F_SUM_INT2 && function != F_SUM_INT4 && function != F_SUM_INT8) {
    return;
  }
  auto* summed = as_node(linitial_node(TargetEntry, castNode(Aggref, dividend)->args)->expr);
  report(analysis, still_narrow(analysis, flow_of(analysis, summed, scope).ids),
         "divides the sum of",
         ", which would no longer give a whole number. If it is no reference, name it in leave.");
}

// Only the caller says which types a function's records have.
void check_record_columns(Analysis& analysis, const RangeTblFunction* source) {
  if (!IsA(source->funcexpr, FuncExpr) ||
      !is_users_function(castNode(FuncExpr, source->funcexpr)->funcid)) {
    return;
  }
  for (int i = 0; i < list_length(source->funccoltypes); ++i) {
    if (is_narrow(list_nth_oid(source->funccoltypes, i))) {
      report(analysis, bms_make_singleton(kAnyId), "reads",
             psprintf(" into the narrow column %s. If it is one, make that bigint.",
                      strVal(list_nth(source->funccolnames, i))));
    }
  }
}

void check_operator(Analysis& analysis, Oid oid, const List* operands, bool on_elements,
                    const Scope& scope) {
  if (list_length(operands) != 2) {
    return;
  }
  const auto* form = reinterpret_cast<Form_pg_operator>(
      GETSTRUCT(SearchSysCacheCopy1(OPEROID, ObjectIdGetDatum(oid))));
  const char* name = NameStr(form->oprname);
  WideArguments wide(analysis, operands, scope);
  if (!bms_is_empty(wide.ids)) {
    const Oid right = on_elements ? get_base_element_type(wide.types[1]) : wide.types[1];
    if (Operator found =
            oper(nullptr, qualified(form->oprnamespace, name), wide.types[0], right, true, -1)) {
      ReleaseSysCache(found);
    } else {
      report(
          analysis, wide.ids, "applies to",
          psprintf(" the operator %s, which will not exist for %s and %s. Change that expression.",
                   name, format_type_be(wide.types[0]), format_type_be(right)));
    }
  }
  if (std::strcmp(name, "/") == 0) {
    check_dividend(analysis, items(operands)[0], scope);
  }
  if (form->oprresult != BOOLOID) {
    return;
  }
  const std::array<Flow, 2> sides{flow_of(analysis, items(operands)[0], scope),
                                  flow_of(analysis, items(operands)[1], scope)};
  for (const int side : {0, 1}) {
    // A column that is merely greater or less than a key need not hold one.
    const Flow& other = sides[1 - side];
    if (other.ids == nullptr && other.narrowed_by != nullptr &&
        (!other.is_column || std::strcmp(name, "=") == 0)) {
      report(analysis, bms_del_member(bms_copy(sides[side].ids), kAnyId), "compares",
             psprintf(" with %s, which cannot hold an ID. Make that bigint.", other.narrowed_by));
    }
  }
}

void check_targets(Analysis& analysis, const List* targets, Oid table, const Scope& scope) {
  for (const auto* target : items<TargetEntry>(targets)) {
    if (!target->resjunk) {
      check_store(analysis, flow_of(analysis, as_node(target->expr), scope),
                  {table, target->resno});
    }
  }
}

void check_query(Analysis& analysis, Query* query, const Scope& outer) {
  const Scope scope = scope_of(query, &outer);
  if (query->resultRelation > 0) {
    const Oid table = rt_fetch(query->resultRelation, query->rtable)->relid;
    check_targets(analysis, query->commandType != CMD_MERGE ? query->targetList : NIL, table,
                  scope);
    check_targets(analysis, query->onConflict != nullptr ? query->onConflict->onConflictSet : NIL,
                  table, scope);
    for (const auto* action : items<MergeAction>(query->mergeActionList)) {
      check_targets(analysis, action->targetList, table, scope);
    }
    if (query->commandType == CMD_INSERT) {
      analysis.inserted = flow_of(analysis, Column{table, 0}).ids;
    }
  }
  for_each_child(as_node(query), [&](Node* child) { check_tree(analysis, child, scope); });
}

}  // namespace

void report(Analysis& analysis, const Bitmapset* ids, const char* before, const char* after) {
  for (int id = -1; (id = bms_next_member(ids, id)) >= 0;) {
    const char* what = id != kAnyId ? column_name(*items<Column>(analysis.columns)[id])
                                    : "a function's result that may be an ID";
    add_finding(analysis, id, id != kAnyId, psprintf("%s %s%s", before, what, after));
  }
}

void report_unchecked(Analysis& analysis, const char* reason) {
  const Bitmapset* ids =
      bms_is_empty(analysis.touched) ? bms_make_singleton(kAnyId) : analysis.touched;
  // One text for the function, however many triggers run it.
  Analysis function = analysis;
  if (const char* trigger = std::strstr(analysis.subject, ") in trigger ")) {
    function.subject = pnstrdup(analysis.subject, trigger + 1 - analysis.subject);
  }
  for (int id = -1; (id = bms_next_member(ids, id)) >= 0;) {
    add_finding(function, id, false,
                psprintf("was not checked: %s. Test it with large keys.", reason));
  }
}

void check_store(Analysis& analysis, const Flow& flow, const Column& target) {
  const Oid type = get_atttype(target.table, target.number);
  if (const Bitmapset* keys = flow_of(analysis, target).ids) {
    analysis.touched = bms_union(analysis.touched, keys);
    if (flow.ids == nullptr && flow.narrowed_by != nullptr && !flow.is_column) {
      report(analysis, keys, "fills",
             psprintf(" from %s, which cannot hold an ID. Make that bigint.", flow.narrowed_by));
    }
  } else if (flow.ids != nullptr && loses_ids(type) && !is_left(analysis, target)) {
    report(analysis, flow.ids, "stores",
           psprintf(" in column %s, which is %s. Make that bigint.", column_name(target),
                    format_type_be(type)));
  }
}

void check_same_type(Analysis& analysis, const Value& returned, const Value& declared) {
  const Oid given = getBaseType(returned.widens ? widened(returned.type) : returned.type);
  const Oid wanted = getBaseType(declared.widens ? widened(declared.type) : declared.type);
  // An ID in a narrow result is for check_assignment().
  if (given == wanted || (given != INT8OID && wanted != INT8OID) ||
      (returned.flow.ids != nullptr && loses_ids(wanted))) {
    return;
  }
  report(analysis, still_narrow(analysis, declared.widens ? declared.flow.ids : analysis.touched),
         psprintf("would return %s where %s is declared, after the widening of",
                  format_type_be(given), format_type_be(wanted)),
         ". Add a cast.");
}

void check_assignment(Analysis& analysis, const Value& source, Value& target) {
  if (target.label == nullptr || !loses_ids(target.type)) {
    target.flow.add(source.flow);
    return;
  }
  report(analysis, source.flow.ids, "puts",
         psprintf(" into %s, which is %s. Make that bigint.", target.label,
                  format_type_be(target.type)));
  target.flow.add({.narrowed_by = source.flow.narrowed_by, .is_column = source.flow.is_column});
}

void check_tree(Analysis& analysis, Node* node, const Scope& scope) {
  check_stack_depth();
  if (node == nullptr) {
    return;
  }
  Scope inner = scope;
  if (const auto [argument, form] = cast_argument(node); argument != nullptr) {
    // A cast from integer to integer is no part of the tree, so this one is from a wider or to a
    // narrower type.
    if (form != COERCE_IMPLICIT_CAST && loses_ids(exprType(node))) {
      report(analysis, flow_of(analysis, argument, scope).ids, "casts",
             psprintf(" to %s. Cast it to bigint.", format_type_be(exprType(node))));
    }
  } else if (IsA(node, Query)) {
    return check_query(analysis, castNode(Query, node), scope);
  } else if (IsA(node, FuncExpr)) {
    check_call(analysis, castNode(FuncExpr, node), scope);
    check_sequence_call(analysis, castNode(FuncExpr, node));
  } else if (IsA(node, OpExpr) || IsA(node, DistinctExpr)) {
    const auto* operation = reinterpret_cast<OpExpr*>(node);
    check_operator(analysis, operation->opno, operation->args, false, scope);
  } else if (IsA(node, ScalarArrayOpExpr)) {
    check_operator(analysis, castNode(ScalarArrayOpExpr, node)->opno,
                   castNode(ScalarArrayOpExpr, node)->args, true, scope);
  } else if (IsA(node, RangeTblFunction)) {
    check_record_columns(analysis, castNode(RangeTblFunction, node));
  } else if (IsA(node, SubLink)) {
    inner.sublink = castNode(SubLink, node);
  } else if (IsA(node, Var) || IsA(node, Param)) {
    analysis.touched =
        bms_del_member(bms_union(analysis.touched, flow_of(analysis, node, scope).ids), kAnyId);
  }
  for_each_child(node, [&](Node* child) { check_tree(analysis, child, inner); });
}

}  // namespace idgen::pg::adopt
// NOLINTEND(misc-no-recursion)
