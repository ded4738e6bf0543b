// Turns comparisons of snowflake_timestamp(id) with a time into comparisons of id. See README.md.
#include <algorithm>
#include <optional>

#include "core/id/range.h"
#include "core/layout/rules.h"
#include "pg/base/clock.h"
#include "pg/base/nodes.h"
#include "pg/storage/catalog.h"
#include "pg/storage/stored_layout.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "optimizer/restrictinfo.h"
#include "utils/typcache.h"
}

namespace idgen::pg {
namespace {

// The support function sets these, so they are current in every plan that it has marked.
Oid timestamp_function = InvalidOid;
Oid layout_table = InvalidOid;

// "snowflake_timestamp(key) OP time", where the B-tree strategy names OP.
struct TimeCondition {
  Node* key;
  int strategy;
  Node* time;
};

// The column whose time this expression takes, or null.
Node* decoded_column(Node* expression) {
  if (!IsA(expression, FuncExpr) || castNode(FuncExpr, expression)->funcid != timestamp_function) {
    return nullptr;
  }
  auto* key = static_cast<Node*>(linitial(castNode(FuncExpr, expression)->args));
  const bool of_domain = IsA(key, RelabelType) && IsA(castNode(RelabelType, key)->arg, Var);
  return IsA(key, Var) || of_domain ? key : nullptr;
}

bool is_time_type(Oid type) {
  return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID;
}

std::optional<TimeCondition> as_time_condition(PlannerInfo* root, Node* condition) {
  if (!is_opclause(condition) || get_rightop(condition) == nullptr) {
    return std::nullopt;
  }
  const bool commuted = decoded_column(get_leftop(condition)) == nullptr;
  Node* key = decoded_column(commuted ? get_rightop(condition) : get_leftop(condition));
  Node* time = commuted ? get_leftop(condition) : get_rightop(condition);
  // Equality evaluates the time twice, so it must give the same value each time.
  if (key == nullptr || !is_time_type(exprType(time)) || contain_volatile_functions(time) ||
      contain_subplans(time)) {
    return std::nullopt;
  }
  // No index helps with a time from the key's own row.
  if (bms_overlap(pull_varnos(root, key), pull_varnos(root, time))) {
    return std::nullopt;
  }
  const Oid family = lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
  const int strategy = get_op_opfamily_strategy(castNode(OpExpr, condition)->opno, family);
  if (strategy == InvalidStrategy) {
    return std::nullopt;
  }
  return TimeCondition{.key = key,
                       .strategy = commuted ? BTMaxStrategyNumber + 1 - strategy : strategy,
                       .time = time};
}

Node* constant(Oid type, std::int64_t value) {
  return reinterpret_cast<Node*>(
      makeConst(type, -1, InvalidOid, sizeof value, Int64GetDatum(value), false, FLOAT8PASSBYVAL));
}

// The highest ID whose time is earlier than this one, or else the same; -1 if there is none.
std::int64_t last_id_until(TimestampTz time, bool inclusive) {
  const TimestampTz latest = inclusive || TIMESTAMP_IS_NOBEGIN(time) ? time : time - 1;
  return highest_id_at(database_layout(), to_unix_ms(latest));
}

// The lowest ID whose time is later than this one, or else the same. Empty if no bigint is that
// late.
std::optional<std::int64_t> first_id_since(TimestampTz time, bool inclusive) {
  const std::int64_t previous = last_id_until(time, !inclusive);
  return previous != INT64_MAX
             ? std::optional{std::max(previous + 1, first_timed_id(database_layout()))}
             : std::nullopt;
}

// Whether the layout is known for as long as the plan lasts.
bool layout_is_constant() { return try_database_layout() && layout_is_recorded(); }

// The first ID since a time or the last until it. A constant lets partitions be pruned while
// planning.
Node* bound(bool is_lower, const Node* time, bool inclusive) {
  if (IsA(time, Const) && exprType(time) == TIMESTAMPTZOID && !castNode(Const, time)->constisnull &&
      layout_is_constant()) {
    const TimestampTz value = DatumGetTimestampTz(castNode(Const, time)->constvalue);
    const auto id = is_lower ? first_id_since(value, inclusive) : last_id_until(value, inclusive);
    return id ? constant(INT8OID, *id) : as_node(makeNullConst(INT8OID, -1, InvalidOid));
  }
  const Oid function = find_function(is_lower ? "_first_id" : "_last_id", {ANYELEMENTOID, BOOLOID});
  List* arguments = lappend(lappend(NIL, copyObjectImpl(time)), makeBoolConst(inclusive, false));
  return as_node(
      makeFuncExpr(function, INT8OID, arguments, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

// A constant date or timestamp means another instant in each time zone, and a plan can outlast a
// change of zone. This is the instant that no zone can put it before, or after. Null for other
// expressions.
Node* in_any_zone(const Node* time, bool earliest) {
  constexpr Millis kWidestOffset = Millis{8} * 86'400'000;
  if (!IsA(time, Const) || exprType(time) == TIMESTAMPTZOID || castNode(Const, time)->constisnull ||
      !layout_is_constant()) {
    return nullptr;
  }
  const Datum value = castNode(Const, time)->constvalue;
  const UnixMs local = exprType(time) == DATEOID
                           ? kPostgresEpoch + Millis{DatumGetDateADT(value)} * 86'400'000
                           : to_unix_ms(DatumGetTimestamp(value));
  const UnixMs instant = local + (earliest ? -kWidestOffset : kWidestOffset);
  return instant > 0 && instant < kLastEnd ? constant(TIMESTAMPTZOID, to_timestamp(instant))
                                           : nullptr;
}

Expr* compare(const void* key, int strategy, Node* value) {
  const Oid family = lookup_type_cache(INT8OID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
  const Oid op = get_opfamily_member(family, INT8OID, INT8OID, static_cast<int16>(strategy));
  Expr* comparison = make_opclause(op, BOOLOID, false, static_cast<Expr*>(copyObjectImpl(key)),
                                   reinterpret_cast<Expr*>(value), InvalidOid, InvalidOid);
  set_opfuncid(castNode(OpExpr, comparison));
  return comparison;
}

// Collects conditions that must all hold.
class Conjunction {
 public:
  void keep(void* condition) { conditions_ = lappend(conditions_, condition); }

  // Both bounds are inclusive: "id > 9" would not prune a partition that ends before 10.
  void add_bounds(const TimeCondition& condition) {
    const auto [key, strategy, time] = condition;
    if (strategy >= BTEqualStrategyNumber) {
      add(key, true, time, strategy != BTGreaterStrategyNumber);
      bounded_below_ = lappend(bounded_below_, key);
    }
    if (strategy <= BTEqualStrategyNumber) {
      add(key, false, time, strategy != BTLessStrategyNumber);
      bounded_above_ = lappend(bounded_above_, key);
    }
  }

  // Closes each open range where the layout's times end. A key outside has no time, and a DELETE of
  // old rows must not take it for one. The bounds come first, so that such a key reaches no
  // condition that is kept.
  List* finish() {
    for (Node* key : items(list_difference(bounded_above_, bounded_below_))) {
      add(key, true, constant(TIMESTAMPTZOID, DT_NOBEGIN), true);
    }
    for (Node* key : items(list_difference(bounded_below_, bounded_above_))) {
      if (!layout_is_constant() || database_layout().total_bits() < kIdBits) {
        add(key, false, constant(TIMESTAMPTZOID, DT_NOEND), true);
      }
    }
    return list_concat(list_difference(bounds_, conditions_), conditions_);
  }

 private:
  void add(const Node* key, bool is_lower, const Node* time, bool inclusive) {
    const int strategy = is_lower ? BTGreaterEqualStrategyNumber : BTLessEqualStrategyNumber;
    bounds_ = list_append_unique(bounds_, compare(key, strategy, bound(is_lower, time, inclusive)));
    if (const Node* widened = in_any_zone(time, is_lower)) {
      bounds_ = list_append_unique(bounds_, compare(key, strategy, bound(is_lower, widened, true)));
    }
  }

  List* conditions_ = NIL;
  List* bounds_ = NIL;
  List* bounded_below_ = NIL;  // keys
  List* bounded_above_ = NIL;
};

// Takes and returns conditions that must all hold. It descends through AND and OR alone, since only
// there do false and null have the same effect. A second pass changes nothing.
// NOLINTNEXTLINE(misc-no-recursion): the planner's own passes have gone as deep.
List* rewrite(PlannerInfo* root, List* conditions, bool keep_joins) {
  check_stack_depth();
  Conjunction result;
  ListCell* cell = nullptr;
  foreach (cell, conditions) {
    auto* condition = static_cast<Node*>(lfirst(cell));
    if (is_orclause(condition)) {
      List* arms = NIL;
      ListCell* arm = nullptr;
      foreach (arm, castNode(BoolExpr, condition)->args) {
        List* parts = make_ands_implicit(static_cast<Expr*>(lfirst(arm)));
        arms = lappend(arms, make_ands_explicit(rewrite(root, parts, false)));
      }
      result.keep(make_orclause(arms));
    } else if (const auto found = as_time_condition(root, condition)) {
      result.add_bounds(*found);
      // A hash join or a merge join needs an equality itself. And Memoize would take the bound for
      // the whole key of its cache, though a lateral subquery may also use the time.
      if (keep_joins && contain_var_clause(found->time)) {
        result.keep(condition);
      }
    } else {
      result.keep(condition);
    }
  }
  return result.finish();
}

// Each condition stays in its own WHERE or ON, so outer joins keep their meaning.
// NOLINTNEXTLINE(misc-no-recursion)
void rewrite_join_tree(PlannerInfo* root, Node* node) {
  const auto rewrite_in_place = [root](Node*& conditions) {
    conditions = reinterpret_cast<Node*>(rewrite(root, castNode(List, conditions), true));
  };
  check_stack_depth();
  if (IsA(node, FromExpr)) {
    ListCell* cell = nullptr;
    foreach (cell, castNode(FromExpr, node)->fromlist) {
      rewrite_join_tree(root, static_cast<Node*>(lfirst(cell)));
    }
    rewrite_in_place(castNode(FromExpr, node)->quals);
  } else if (IsA(node, JoinExpr)) {
    rewrite_join_tree(root, castNode(JoinExpr, node)->larg);
    rewrite_join_tree(root, castNode(JoinExpr, node)->rarg);
    // A full join reads all rows anyway, and cannot always be made with further conditions.
    if (castNode(JoinExpr, node)->jointype != JOIN_FULL) {
      rewrite_in_place(castNode(JoinExpr, node)->quals);
    }
  }
}

// The tables of a UNION ALL are opened only after the conditions have left the join tree. Each is
// about to get its copy of those of the union.
void rewrite_union(PlannerInfo* root, RelOptInfo* parent) {
  List* restrictions = NIL;
  ListCell* cell = nullptr;
  foreach (cell, parent->baserestrictinfo) {
    auto* original = lfirst_node(RestrictInfo, cell);
    ListCell* part = nullptr;
    foreach (part, rewrite(root, lappend(NIL, original->clause), false)) {
      RestrictInfo* restriction = original;
      if (!equal(lfirst(part), original->clause)) {
        restriction = make_simple_restrictinfo(root, static_cast<Expr*>(lfirst(part)));
        restriction->security_level = original->security_level;
      }
      restrictions = lappend(restrictions, restriction);
    }
  }
  parent->baserestrictinfo = restrictions;
}

void on_relation_opened(PlannerInfo* root, RelOptInfo* rel) {
  if (root->glob->relationOids == NIL || !list_member_oid(root->glob->relationOids, layout_table)) {
    return;
  }
  if (rel->reloptkind == RELOPT_BASEREL) {
    rewrite_join_tree(root, reinterpret_cast<Node*>(root->parse->jointree));
    return;
  }
  const auto parent_index = static_cast<int>(root->append_rel_array[rel->relid]->parent_relid);
  if (RelOptInfo* parent = find_base_rel(root, parent_index); parent->rtekind == RTE_SUBQUERY) {
    rewrite_union(root, parent);
  }
}

// Converts as the comparison operators do: a time beyond the range of timestamptz becomes infinite.
TimestampTz time_argument(FunctionCallInfo fcinfo) {
  switch (const Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0)) {
    case TIMESTAMPTZOID:
      return PG_GETARG_TIMESTAMPTZ(0);
    case TIMESTAMPOID:
    case DATEOID:
      return clamped_timestamptz(type, PG_GETARG_DATUM(0));
    default:
      ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
              errmsg("argument must be a timestamptz, a timestamp or a date"));
  }
}

}  // namespace

// The planner calls this for each snowflake_timestamp(id) in a query, before it opens any table.
IDGEN_SQL_FUNCTION(idgen_timestamp_support) {
  auto* request = reinterpret_cast<SupportRequestSimplify*>(PG_GETARG_POINTER(0));
  if (!IsA(request, SupportRequestSimplify) || request->root == nullptr ||
      request->root->glob == nullptr) {
    return Datum{};
  }
  const bool first_call = layout_table == InvalidOid;
  layout_table = relations().stored_layout;
  timestamp_function = request->fcall->funcid;
  if (first_call) {
    hook_table_opening(on_relation_opened);
  }
  // This marks the plan for the hook, and has it made again if the layout changes.
  PlannerGlobal* plan = request->root->glob;
  plan->relationOids = list_append_unique_oid(plan->relationOids, layout_table);
  return Datum{};
}

IDGEN_SQL_FUNCTION(idgen_first_id) {
  const auto id = first_id_since(time_argument(fcinfo), PG_GETARG_BOOL(1));
  fcinfo->isnull = !id;
  PG_RETURN_INT64(id.value_or(0));
}

IDGEN_SQL_FUNCTION(idgen_last_id) {
  PG_RETURN_INT64(last_id_until(time_argument(fcinfo), PG_GETARG_BOOL(1)));
}

}  // namespace idgen::pg
