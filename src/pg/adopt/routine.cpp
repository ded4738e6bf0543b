// Takes a SQL or PL/pgSQL function apart into statements, and follows values through its variables.
// NOLINTBEGIN(misc-no-recursion): as deep as the function's blocks are nested, with a check of the
// stack.
#include <algorithm>
#include <cctype>
#include <cstring>
#include <string_view>

#include "pg/adopt/analysis.h"

extern "C" {
#include "catalog/pg_language.h"
#include "commands/event_trigger.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "plpgsql.h"
#include "utils/catcache.h"
}

// The function of that name in PL/pgSQL's library.
#define PLPGSQL(function)                  \
  reinterpret_cast<decltype(&(function))>( \
      load_external_function("$libdir/plpgsql", #function, true, nullptr))

namespace idgen::pg::adopt {
namespace {

// What SQL and PL/pgSQL functions have in common.
class Routine {
 public:
  Routine(Analysis& analysis, HeapTuple row)
      : analysis_(analysis), form_(reinterpret_cast<Form_pg_proc>(GETSTRUCT(row))) {
    bool is_null = false;
    source_ = TextDatumGetCString(SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosrc, &is_null));
    Oid* types = nullptr;
    char** names = nullptr;
    char* modes = nullptr;
    const int count = get_func_arg_info(row, &types, &names, &modes);
    for (int i = 0; i < count; ++i) {
      const char mode = modes != nullptr ? modes[i] : PROARGMODE_IN;
      const char* name = names != nullptr && *names[i] != '\0' ? names[i] : psprintf("$%d", i + 1);
      Value* value = declare(name, types[i], psprintf("parameter %s", name));
      if (mode != PROARGMODE_OUT && mode != PROARGMODE_TABLE) {
        value->flow.narrowed_by =
            is_narrow(types[i]) && !has_wide_form(list_length(inputs_)) ? value->label : nullptr;
        inputs_ = lappend(inputs_, value);
      }
      results_ = mode != PROARGMODE_IN && mode != PROARGMODE_VARIADIC ? lappend(results_, value)
                                                                      : results_;
      parameters_ = lappend(parameters_, value);
    }
    if (results_ == NIL) {
      Value* result = declare("", form_->prorettype, "its result");
      results_ = result->fields != NIL ? result->fields : lappend(NIL, result);
    }
  }

  // Once for each function.
  void report_failure() {
    if (failure_ != nullptr) {
      analysis_.line = failure_line_;
      report_unchecked(analysis_, failure_);
    }
  }

  void fail(const char* reason) {
    if (failure_ == nullptr && reason != nullptr) {
      failure_ = reason;
      failure_line_ = analysis_.line;
    }
  }

  void check_sql(Node* parsed_body) {
    List* outputs = NIL;
    if (parsed_body != nullptr) {
      analysis_.values = list_copy(inputs_);
      for (auto* query :
           items<Query>(IsA(parsed_body, List) ? linitial_node(List, castNode(List, parsed_body))
                                               : lappend(NIL, parsed_body))) {
        check_tree(analysis_, as_node(query), {});
        outputs = outputs_of(analysis_, query);
      }
    }
    for (const auto* statement :
         items<RawStmt>(parsed_body == nullptr ? raw_parser(source_, RAW_PARSE_DEFAULT) : NIL)) {
      const char* start = source_ + statement->stmt_location;
      analysis_.line =
          1 + static_cast<int>(std::count(source_, start + std::strspn(start, " \t\r\n"), '\n'));
      outputs = check(statement->stmt, {find_parameter, this, false});
    }
    assign(form_->prorettype != VOIDOID ? outputs : NIL, results_);
  }

 protected:
  Value* declare(const char* name, Oid type, const char* label) {
    const Oid table = get_typ_typrelid(getBaseType(type));
    return new_value({.name = name,
                      .type = type,
                      .label = label,
                      .fields = table != InvalidOid ? fields_of(analysis_, table) : NIL});
  }

  List* check(const Node* statement, const Names& names) {
    const Outcome outcome = check_statement(analysis_, statement, names);
    fail(outcome.failure);
    return outcome.outputs;
  }

  void assign(const List* sources, const List* targets) {
    for (int i = 0; i < list_length(sources) && i < list_length(targets); ++i) {
      check_assignment(analysis_, *items<Value>(sources)[i], *items<Value>(targets)[i]);
    }
  }

  Analysis& analysis_;
  const FormData_pg_proc* form_;
  const char* source_;
  List* parameters_ = NIL;
  List* inputs_ = NIL;
  List* results_ = NIL;

 private:
  // Callers with a bigint will then reach that form.
  [[nodiscard]] bool has_wide_form(int position) const {
    CatCList* forms =
        SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(NameStr(form_->proname)));
    const bool found =
        std::ranges::any_of(std::span(&forms->members[0], forms->n_members), [&](CatCTup* member) {
          const auto* other = reinterpret_cast<Form_pg_proc>(GETSTRUCT(&member->tuple));
          return other->pronamespace == form_->pronamespace && other->pronargs == form_->pronargs &&
                 other->proargtypes.values[position] ==
                     widened(form_->proargtypes.values[position]);
        });
    ReleaseSysCacheList(forms);
    return found;
  }

  static Value* find_parameter(void* context, const char* first, const char* second, int* used) {
    const auto& routine = *static_cast<Routine*>(context);
    if (*first == '$') {
      const int number = pg_strtoint32(first + 1);
      *used = 1;
      return number >= 1 && number <= list_length(routine.inputs_)
                 ? items<Value>(routine.inputs_)[number - 1]
                 : nullptr;
    }
    *used = second != nullptr && std::strcmp(first, NameStr(routine.form_->proname)) == 0 ? 2 : 1;
    return find_value(routine.inputs_, *used == 2 ? second : first);
  }

  const char* failure_ = nullptr;
  int failure_line_ = 0;
};

class Plpgsql : public Routine {
 public:
  Plpgsql(Analysis& analysis, HeapTuple row, Oid table) : Routine(analysis, row), table_(table) {}

  void check_body() {
    compile();
    for (int number = 0; number < function_->ndatums; ++number) {
      variables_ = lappend(variables_, variable_for(number));
    }
    for (int i = 0; i < function_->fn_nargs && i < list_length(parameters_); ++i) {
      items<Value>(variables_)[function_->fn_argvarnos[i]] = items<Value>(parameters_)[i];
    }
    check_step(reinterpret_cast<PLpgSQL_stmt*>(function_->action));
  }

 private:
  // PL/pgSQL caches what it compiles, with today's types. The collation is part of the cache's key,
  // so one that does not exist keeps real calls from using this entry. It is marked stale for our
  // own sake.
  void compile() {
    FmgrInfo lookup{};
    lookup.fn_oid = form_->oid;
    lookup.fn_mcxt = CurrentMemoryContext;
    TriggerData trigger{};
    NodeSetTag(&trigger, T_TriggerData);
    auto* call = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(0)));
    call->flinfo = &lookup;
    call->fncollation = 1;
    call->context = table_ != InvalidOid ? as_node(&trigger) : nullptr;
    function_ = PLPGSQL(plpgsql_compile)(call, true);
    IDGEN_COMPILED_BY(function_) = InvalidTransactionId;
  }

  // RETURN QUERY casts nothing.
  void return_rows(const List* outputs) {
    for (int i = 0; i < list_length(outputs) && i < list_length(results_); ++i) {
      check_same_type(analysis_, *items<Value>(outputs)[i], *items<Value>(results_)[i]);
    }
    assign(outputs, results_);
  }

  Value* variable_for(int number) {
    const PLpgSQL_datum* datum = function_->datums[number];
    const auto* variable = reinterpret_cast<const PLpgSQL_variable*>(datum);
    if (datum->dtype == PLPGSQL_DTYPE_REC) {
      const bool is_row = table_ != InvalidOid &&
                          (number == function_->new_varno || number == function_->old_varno);
      return declare(
          variable->refname,
          is_row ? get_rel_type_id(table_) : reinterpret_cast<const PLpgSQL_rec*>(datum)->rectypeid,
          nullptr);
    }
    if (datum->dtype != PLPGSQL_DTYPE_VAR && datum->dtype != PLPGSQL_DTYPE_PROMISE) {
      return nullptr;
    }
    Value* value =
        declare(variable->refname, reinterpret_cast<const PLpgSQL_var*>(datum)->datatype->typoid,
                psprintf("variable %s", variable->refname));
    if (is_narrow(value->type)) {
      follow_copied_type(*value, variable->lineno);
    }
    return value;
  }

  // Compiling forgets that a variable was declared with %TYPE, so this looks at its declaration.
  void follow_copied_type(Value& value, int line) {
    const char* text = source_;
    for (; line > 1 && std::strchr(text, '\n') != nullptr; --line) {
      text = std::strchr(text, '\n') + 1;
    }
    const std::size_t length = std::strlen(value.name);
    const auto in_name = [](char letter) {
      return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
    };
    while ((text = strcasestr(text, value.name)) != nullptr &&
           (in_name(text[length]) || (text > source_ && in_name(text[-1])))) {
      ++text;
    }
    if (text == nullptr) {
      return;
    }
    const char* type = text + length + std::strspn(text + length, "\" \t\r\n");
    type += pg_strncasecmp(type, "constant ", 9) == 0 ? 9 : 0;
    const std::size_t end = std::strcspn(type, "%;:=");
    List* names = NIL;
    if (type[end] != '%' || !SplitIdentifierString(pnstrdup(type, end), '.', &names) ||
        names == NIL) {
      return;
    }
    const auto parts = items<char>(names);
    const std::size_t count = parts.size();
    const Oid table =
        count < 2 ? InvalidOid
                  : RangeVarGetRelid(
                        makeRangeVar(count > 2 ? parts[count - 3] : nullptr, parts[count - 2], -1),
                        NoLock, true);
    const Value* model =
        table != InvalidOid ? find_value(fields_of(analysis_, table), parts.back()) : nullptr;
    for (const Value* earlier : items<Value>(table == InvalidOid ? variables_ : NIL)) {
      if (earlier != nullptr && std::strcmp(earlier->name, parts.front()) == 0) {
        model = count == 1 ? earlier : find_value(earlier->fields, parts.back());
      }
    }
    if (model != nullptr && model->widens) {
      value = {value.name, value.type, model->flow, true};
    }
  }

  static Value* find_variable(void* context, const char* first, const char* second, int* used) {
    const auto& self = *static_cast<Plpgsql*>(context);
    const PLpgSQL_nsitem* item =
        PLPGSQL(plpgsql_ns_lookup)(self.names_, false, first, second, nullptr, used);
    return item != nullptr ? items<Value>(self.variables_)[item->itemno] : nullptr;
  }

  static const Node* parse_expression(const PLpgSQL_expr* expression) {
    const auto* select = castNode(
        SelectStmt,
        linitial_node(RawStmt, raw_parser(expression->query, expression->parseMode))->stmt);
    return select->targetList != NIL ? linitial_node(ResTarget, select->targetList)->val : nullptr;
  }

  // The columns of its result.
  List* check(const PLpgSQL_expr* expression) {
    if (expression == nullptr) {
      return NIL;
    }
    names_ = expression->ns;
    const Node* statement =
        linitial_node(RawStmt, raw_parser(expression->query, expression->parseMode))->stmt;
    return Routine::check(
        IsA(statement, PLAssignStmt) ? as_node(castNode(PLAssignStmt, statement)->val) : statement,
        {find_variable, this, function_->resolve_option == PLPGSQL_RESOLVE_VARIABLE});
  }

  void check_all(const List* expressions) {
    for (const auto* expression : items<PLpgSQL_expr>(expressions)) {
      check(expression);
    }
  }

  static Value* find_argument(void* context, const char* first, const char* /*second*/, int* used) {
    *used = 1;
    return find_value(static_cast<List*>(context), first);
  }

  // Only a statement that is one constant can be read. Returns the columns of its result.
  List* check_dynamic(const PLpgSQL_expr* query, const List* arguments) {
    if (query == nullptr) {
      return NIL;
    }
    List* values = NIL;
    for (const auto* argument : items<PLpgSQL_expr>(arguments)) {
      const List* outputs = check(argument);
      Value* value = new_value(outputs != NIL ? *items<Value>(outputs)[0] : Value{"", UNKNOWNOID});
      value->name = psprintf("$%d", list_length(values) + 1);
      values = lappend(values, value);
    }
    const Node* text = parse_expression(query);
    if (text == nullptr || !IsA(text, A_Const) || !IsA(&castNode(A_Const, text)->val, String)) {
      check(query);
      fail("it runs dynamic SQL");
      return NIL;
    }
    List* outputs = NIL;
    for (const auto* statement :
         items<RawStmt>(raw_parser(strVal(&castNode(A_Const, text)->val), RAW_PARSE_DEFAULT))) {
      outputs = Routine::check(statement->stmt, {find_argument, values, false});
    }
    return outputs;
  }

  // The variable, or the field of a record. Null if nothing is known of it.
  Value* target(int number) {
    if (function_->datums[number]->dtype != PLPGSQL_DTYPE_RECFIELD) {
      return items<Value>(variables_)[number];
    }
    const auto* field = reinterpret_cast<PLpgSQL_recfield*>(function_->datums[number]);
    return find_value(target(field->recparentno)->fields, field->fieldname);
  }

  // The fields of a row or a record, or else the one variable.
  List* parts_of(int number) {
    if (function_->datums[number]->dtype != PLPGSQL_DTYPE_ROW) {
      Value* value = target(number);
      if (value == nullptr) {
        return NIL;
      }
      return value->fields != NIL ? value->fields : lappend(NIL, value);
    }
    List* parts = NIL;
    const auto* row = reinterpret_cast<PLpgSQL_row*>(function_->datums[number]);
    for (const int member : std::span(row->varnos, row->nfields)) {
      Value* value = member >= 0 ? target(member) : nullptr;
      parts = lappend(parts, value != nullptr ? value : new_value({"", UNKNOWNOID}));
    }
    return parts;
  }

  // A record without a declared type takes the shape of the query.
  void store(List* outputs, const void* variable) {
    const auto* datum = static_cast<const PLpgSQL_datum*>(variable);
    if (datum == nullptr) {
      return;
    }
    if (datum->dtype == PLPGSQL_DTYPE_REC && target(datum->dno)->type == RECORDOID) {
      target(datum->dno)->fields = outputs;
    } else {
      assign(outputs, parts_of(datum->dno));
    }
  }

  void store_value(const List* outputs, int number) {
    Value* variable = target(number);
    if (variable != nullptr && outputs != NIL) {
      const Value& value = *items<Value>(outputs)[0];
      if (variable->type == RECORDOID) {
        variable->fields = declare("", value.type, nullptr)->fields;
      }
      check_assignment(analysis_, value, *variable);
    }
  }

  void check_return(const PLpgSQL_expr* expression, int number) {
    if (table_ == InvalidOid && number >= 0 && number != function_->out_param_varno) {
      assign(parts_of(number), results_);
    }
    const List* outputs = check(expression);
    assign(list_length(results_) == 1 ? outputs : NIL, results_);
  }

  // A cursor's variable keeps the columns of its query as its fields.
  List* open_cursor(int number, const PLpgSQL_expr* query) {
    const auto* cursor = reinterpret_cast<PLpgSQL_var*>(function_->datums[number]);
    return target(number)->fields = check(query != nullptr ? query : cursor->cursor_explicit_expr);
  }

  // Whether a condition is TG_TABLE_NAME = 'name', for a table that is not this trigger's.
  [[nodiscard]] bool is_for_other_table(const PLpgSQL_expr* condition) const {
    const Node* test = parse_expression(condition);
    if (table_ == InvalidOid || test == nullptr || !IsA(test, A_Expr) ||
        castNode(A_Expr, test)->kind != AEXPR_OP) {
      return false;
    }
    const auto* comparison = castNode(A_Expr, test);
    const auto is_word = [](const void* node, const char* word) {
      return IsA(node, String) && std::strcmp(strVal(node), word) == 0;
    };
    return is_word(llast(comparison->name), "=") && comparison->lexpr != nullptr &&
           IsA(comparison->lexpr, ColumnRef) &&
           is_word(linitial(castNode(ColumnRef, comparison->lexpr)->fields), "tg_table_name") &&
           IsA(comparison->rexpr, A_Const) &&
           !is_word(&castNode(A_Const, comparison->rexpr)->val, get_rel_name(table_)) &&
           get_rel_relkind(table_) != RELKIND_PARTITIONED_TABLE;
  }

  void check_branch(int line, const PLpgSQL_expr* condition, const List* body) {
    analysis_.line = line;
    check(condition);
    check_steps(is_for_other_table(condition) ? NIL : body);
  }

  void check_steps(const List* steps) {
    for (auto* step : items<PLpgSQL_stmt>(steps)) {
      check_step(step);
    }
  }

  void check_block(const PLpgSQL_stmt_block& block) {
    for (const int number : std::span(block.initvarnos, block.n_initvars)) {
      const auto* variable = reinterpret_cast<PLpgSQL_variable*>(function_->datums[number]);
      const bool is_cursor =
          variable->dtype == PLPGSQL_DTYPE_VAR && target(number)->type == REFCURSOROID;
      analysis_.line = variable->lineno;
      store_value(is_cursor ? NIL : check(variable->default_val), number);
    }
    check_steps(block.body);
    for (const auto* handler :
         items<PLpgSQL_exception>(block.exceptions != nullptr ? block.exceptions->exc_list : NIL)) {
      check_steps(handler->action);
    }
  }

  void check_step(PLpgSQL_stmt* any) {
    check_stack_depth();
    analysis_.line = any->lineno;
// The statement as its own kind of struct.
#define STEP(kind) (*reinterpret_cast<PLpgSQL_stmt_##kind*>(any))
    switch (any->cmd_type) {
      case PLPGSQL_STMT_BLOCK:
        return check_block(STEP(block));
      case PLPGSQL_STMT_ASSIGN:
        return store_value(check(STEP(assign).expr), STEP(assign).varno);
      case PLPGSQL_STMT_IF:
        check_branch(any->lineno, STEP(if).cond, STEP(if).then_body);
        for (const auto* branch : items<PLpgSQL_if_elsif>(STEP(if).elsif_list)) {
          check_branch(branch->lineno, branch->cond, branch->stmts);
        }
        return check_steps(STEP(if).else_body);
      case PLPGSQL_STMT_CASE:
        // Its hidden variable is declared as an integer, and takes the type of what it is given.
        for (Value* subject : items<Value>(check(STEP(case).t_expr))) {
          items<Value>(variables_)[STEP(case).t_varno] = subject;
        }
        for (const auto* branch : items<PLpgSQL_case_when>(STEP(case).case_when_list)) {
          check_branch(branch->lineno, branch->expr, branch->stmts);
        }
        return check_steps(STEP(case).else_stmts);
      case PLPGSQL_STMT_LOOP:
        return check_steps(STEP(loop).body);
      case PLPGSQL_STMT_WHILE:
        return check_branch(any->lineno, STEP(while).cond, STEP(while).body);
      case PLPGSQL_STMT_FORI:
        store_value(check(STEP(fori).lower), STEP(fori).var->dno);
        store_value(check(STEP(fori).upper), STEP(fori).var->dno);
        return check_steps(STEP(fori).body);
      case PLPGSQL_STMT_FORS:
        store(check(STEP(fors).query), STEP(fors).var);
        return check_steps(STEP(fors).body);
      case PLPGSQL_STMT_FORC:
        store(open_cursor(STEP(forc).curvar, nullptr), STEP(forc).var);
        return check_steps(STEP(forc).body);
      case PLPGSQL_STMT_FOREACH_A:
        store_value(check(STEP(foreach_a).expr), STEP(foreach_a).varno);
        return check_steps(STEP(foreach_a).body);
      case PLPGSQL_STMT_DYNFORS:
        store(check_dynamic(STEP(dynfors).query, STEP(dynfors).params), STEP(dynfors).var);
        return check_steps(STEP(dynfors).body);
      case PLPGSQL_STMT_DYNEXECUTE:
        return store(check_dynamic(STEP(dynexecute).query, STEP(dynexecute).params),
                     STEP(dynexecute).target);
      case PLPGSQL_STMT_EXECSQL:
        return store(check(STEP(execsql).sqlstmt), STEP(execsql).target);
      case PLPGSQL_STMT_OPEN:
        open_cursor(STEP(open).curvar, STEP(open).query);
        return static_cast<void>(check_dynamic(STEP(open).dynquery, STEP(open).params));
      case PLPGSQL_STMT_FETCH:
        return store(target(STEP(fetch).curvar)->fields, STEP(fetch).target);
      case PLPGSQL_STMT_RETURN:
        return check_return(STEP(return ).expr, STEP(return ).retvarno);
      case PLPGSQL_STMT_RETURN_NEXT:
        return check_return(STEP(return_next).expr, STEP(return_next).retvarno);
      case PLPGSQL_STMT_RETURN_QUERY:
        return_rows(check(STEP(return_query).query));
        return return_rows(check_dynamic(STEP(return_query).dynquery, STEP(return_query).params));
      case PLPGSQL_STMT_PERFORM:
        return static_cast<void>(check(STEP(perform).expr));
      case PLPGSQL_STMT_CALL:
        return static_cast<void>(check(STEP(call).expr));
      case PLPGSQL_STMT_EXIT:
        return static_cast<void>(check(STEP(exit).cond));
      case PLPGSQL_STMT_ASSERT:
        return static_cast<void>(check(STEP(assert).cond));
      case PLPGSQL_STMT_RAISE:
        for (const auto* option : items<PLpgSQL_raise_option>(STEP(raise).options)) {
          check(option->expr);
        }
        return check_all(STEP(raise).params);
      default:
        return;
    }
#undef STEP
  }

  Oid table_;  // of the trigger
  PLpgSQL_function* function_ = nullptr;
  List* variables_ = NIL;  // by their numbers
  PLpgSQL_nsitem* names_ = nullptr;
};

}  // namespace

void check_routine(Analysis& analysis, Oid function, const TriggerUse& trigger, Node* parsed_body) {
  HeapTuple row = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
  if (row == nullptr) {
    return;
  }
  const auto* form = reinterpret_cast<Form_pg_proc>(GETSTRUCT(row));
  for (const char* name : {trigger.old_rows, trigger.new_rows}) {
    if (name != nullptr) {
      analysis.tables = lappend(
          analysis.tables,
          new_value(
              {.name = name, .type = RECORDOID, .fields = fields_of(analysis, trigger.table)}));
    }
  }
  if (trigger.table != InvalidOid) {
    analysis.touched = bms_copy(flow_of(analysis, Column{trigger.table, 0}).ids);
  }

  Plpgsql routine(analysis, row, trigger.table);
  const ErrorData* error = attempt([&] {
    const std::string_view language = get_language_name(form->prolang, false);
    if (std::any_of(form->proargtypes.values, form->proargtypes.values + form->pronargs,
                    [](Oid type) { return IsPolymorphicType(type); })) {
      routine.fail("it takes arguments of any type");
    } else if (language == "sql") {
      routine.check_sql(parsed_body);
    } else if (language == "plpgsql") {
      routine.check_body();
    } else {
      routine.fail(psprintf("it is written in %s", language.data()));
    }
  });
  routine.fail(error != nullptr ? error->message : nullptr);
  routine.report_failure();
}

}  // namespace idgen::pg::adopt
// NOLINTEND(misc-no-recursion)
