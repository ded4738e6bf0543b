// Writing a table's changes to its twin, in the writer's own transaction.
#pragma once

#include <array>

#include "tables.h"

namespace idgen::online {

struct Tables {
  Relation table;
  Relation twin;
};

struct Key {
  std::array<Datum, INDEX_MAX_KEYS> values;
  std::array<bool, INDEX_MAX_KEYS> nulls;
};

// Does to the twin's rows of that key what this transaction has done to the table's.
void mirror_key(const Tables& tables, Relation index, Relation twin_index, const Key& key);

}  // namespace idgen::online
