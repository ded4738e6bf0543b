// Opening tables, comparing their columns, and acting as their owner.
#pragma once

#include <span>

#include "pg/adopt/own.h"
#include "postgres_api.h"

namespace idgen::online {

using pg::run_as_owner;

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

}  // namespace idgen::online
