// PostgreSQL's lists and expression trees, for C++.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "pg/base/compat.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

template <typename T>
[[nodiscard]] Node* as_node(T* node) {
  return static_cast<Node*>(const_cast<void*>(static_cast<const void*>(node)));
}

template <typename T>
[[nodiscard]] T* new_node(NodeTag tag) {
  auto* node = static_cast<T*>(palloc0(sizeof(T)));
  NodeSetTag(node, tag);
  return node;
}

// What a cast converts, and whether the cast was written. Null for any other node.
[[nodiscard]] inline std::pair<Node*, CoercionForm> cast_argument(Node* node) {
  switch (nodeTag(node)) {
    case T_FuncExpr: {
      const auto* call = castNode(FuncExpr, node);
      const bool is_cast =
          call->funcformat == COERCE_EXPLICIT_CAST || call->funcformat == COERCE_IMPLICIT_CAST;
      return {is_cast ? as_node(linitial(call->args)) : nullptr, call->funcformat};
    }
    case T_RelabelType:
      return {as_node(castNode(RelabelType, node)->arg),
              castNode(RelabelType, node)->relabelformat};
    case T_CoerceViaIO:
      return {as_node(castNode(CoerceViaIO, node)->arg), castNode(CoerceViaIO, node)->coerceformat};
    case T_ArrayCoerceExpr:
      return {as_node(castNode(ArrayCoerceExpr, node)->arg),
              castNode(ArrayCoerceExpr, node)->coerceformat};
    case T_CoerceToDomain:
      return {as_node(castNode(CoerceToDomain, node)->arg),
              castNode(CoerceToDomain, node)->coercionformat};
    default:
      return {nullptr, COERCE_EXPLICIT_CALL};
  }
}

// For a range-based loop over a list of pointers, which must not grow meanwhile.
template <typename T = Node>
[[nodiscard]] std::span<T*> items(const List* list) {
  static_assert(sizeof(ListCell) == sizeof(T*));
  return {list != NIL ? reinterpret_cast<T**>(list->elements) : nullptr,
          static_cast<std::size_t>(list_length(list))};
}

// Calls `visit` with each direct child of an expression, or each expression of a query.
template <typename Visit>
void for_each_child(Node* node, Visit visit) {
  bool (*const walker)(Node*, void*) = [](Node* child, void* context) {
    if (child != nullptr) {
      (*static_cast<Visit*>(context))(child);
    }
    return false;
  };
  walk_children(node, walker, &visit);
}

// Calls `visit` with a node and with all below it, subqueries included.
template <typename Visit>
void for_each_node(Node* node,
                   const Visit& visit) {  // NOLINT(misc-no-recursion): it checks the stack
  if (node != nullptr) {
    visit(node);
    for_each_child(node,
                   [&](Node* child) { for_each_node(child, visit); });  // NOLINT(misc-no-recursion)
  }
}

}  // namespace idgen::pg
