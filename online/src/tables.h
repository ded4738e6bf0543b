// Opening tables, comparing their columns, and acting as their owner.
#pragma once

#include <span>

#include "postgres_api.h"

namespace idgen::online {

// Raises unless a superuser asks for an ordinary, lasting heap table that is no system catalog.
[[nodiscard]] Relation open_table(Oid table, LOCKMODE mode);

// A twin may have bigint where its table has a narrower integer.
enum class Widening { forbidden, allowed };

// Null if the rows of both tables are laid out alike.
[[nodiscard]] const char* column_difference(Relation table, Relation other, Widening widening);
void check_same_columns(Relation table, Relation other, Widening widening);

[[noreturn]] void raise_shapes_differ(Relation table, Relation other, const char* detail);

// The elements of an array that has no nulls.
[[nodiscard]] std::span<const Datum> elements_of(ArrayType* array);

// Index expressions are the owner's code, and must not run with a superuser's rights. After an
// error, the abort of the transaction restores the user and the settings.
template <typename Work>
void run_as_owner(Relation table, const Work& work) {
  Oid user = InvalidOid;
  int context = 0;
  GetUserIdAndSecContext(&user, &context);
  SetUserIdAndSecContext(table->rd_rel->relowner, context | SECURITY_RESTRICTED_OPERATION);
  const int settings = NewGUCNestLevel();
  work();
  AtEOXact_GUC(false, settings);
  SetUserIdAndSecContext(user, context);
}

}  // namespace idgen::online
