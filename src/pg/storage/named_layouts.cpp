#include "pg/storage/named_layouts.h"

#include "core/layout/text.h"
#include "pg/base/nodes.h"
#include "pg/storage/catalog.h"
#include "pg/types/layout_type.h"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "utils/catcache.h"
}

namespace idgen::pg {
namespace {

struct Search {
  Oid function;
  LayoutFacts* facts;
};

// Empty unless the argument is a constant, and a valid layout.
std::optional<Layout> constant_layout(Node* argument) {
  argument = strip_implicit_coercions(argument);
  if (IsA(argument, CoerceViaIO)) {
    argument = strip_implicit_coercions(as_node(castNode(CoerceViaIO, argument)->arg));
  }
  if (!IsA(argument, Const) || castNode(Const, argument)->constisnull) {
    return std::nullopt;
  }
  const Const* value = castNode(Const, argument);
  if (value->consttype == TEXTOID || value->consttype == VARCHAROID) {
    const ParsedLayout parsed = parse_layout(TextDatumGetCString(value->constvalue));
    return parsed.error == ParseError::kNone ? std::optional{parsed.layout} : std::nullopt;
  }
  return getExtensionOfObject(TypeRelationId, value->consttype) == get_extension_oid("idgen", false)
             ? std::optional{layout_from_datum(value->constvalue)}
             : std::nullopt;
}

void find_calls(Node* expression, const Search& search) {
  for_each_node(expression, [&](Node* node) {
    if (!IsA(node, FuncExpr) || castNode(FuncExpr, node)->funcid != search.function) {
      return;
    }
    auto* argument = as_node(linitial(castNode(FuncExpr, node)->args));
    if (IsA(argument, NamedArgExpr)) {
      argument = as_node(castNode(NamedArgExpr, argument)->arg);
    }
    if (const auto layout = constant_layout(argument)) {
      LayoutFacts& facts = *search.facts;
      (facts.named && facts.named != layout ? facts.other_named : facts.named) = layout;
    }
  });
}

// The default that this dependent object is or has, or null.
Node* default_of(const FormData_pg_depend& dependency) {
  Node* expression = nullptr;
  if (dependency.classid == AttrDefaultRelationId) {
    for_each_catalog_row(
        AttrDefaultRelationId, AttrDefaultOidIndexId, {{Anum_pg_attrdef_oid, dependency.objid}},
        [&](Relation catalog, HeapTuple row) {
          const Oid table = reinterpret_cast<Form_pg_attrdef>(GETSTRUCT(row))->adrelid;
          const auto tree = column(catalog, row, Anum_pg_attrdef_adbin);
          if (tree && !isAnyTempNamespace(get_rel_namespace(table))) {
            expression = as_node(stringToNode(TextDatumGetCString(*tree)));
          }
        });
  } else if (dependency.classid == TypeRelationId) {
    for_each_catalog_row(
        TypeRelationId, TypeOidIndexId, {{Anum_pg_type_oid, dependency.objid}},
        [&](Relation catalog, HeapTuple row) {
          const auto tree = column(catalog, row, Anum_pg_type_typdefaultbin);
          if (tree &&
              !isAnyTempNamespace(reinterpret_cast<Form_pg_type>(GETSTRUCT(row))->typnamespace)) {
            expression = as_node(stringToNode(TextDatumGetCString(*tree)));
          }
        });
  }
  return expression;
}

}  // namespace

void read_named_layouts(LayoutFacts& facts) {
  const Oid extension = get_extension_oid("idgen", true);
  CatCList* forms = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum("next_snowflake"));
  for (int i = 0; i < forms->n_members; ++i) {
    const auto* form = reinterpret_cast<Form_pg_proc>(GETSTRUCT(&forms->members[i]->tuple));
    if (form->pronargs != 1 || getExtensionOfObject(ProcedureRelationId, form->oid) != extension) {
      continue;
    }
    for_each_catalog_row(
        DependRelationId, DependReferenceIndexId,
        {{Anum_pg_depend_refclassid, ProcedureRelationId}, {Anum_pg_depend_refobjid, form->oid}},
        [&](Relation, HeapTuple row) {
          find_calls(default_of(*reinterpret_cast<Form_pg_depend>(GETSTRUCT(row))),
                     {form->oid, &facts});
        });
  }
  ReleaseSysCacheList(forms);
}

}  // namespace idgen::pg
