// ALTER TYPE copies only the latest version of each row, and stamps it with its own transaction. An
// older snapshot would find the table empty. So before the rewrite, idgen notes which transaction
// wrote each row, and saves the deleted versions that a snapshot may still see. Afterwards it puts
// both back, which leaves the table as VACUUM FULL would. The rewrite keeps the order of the rows.
//
// The same is done for a materialized view, which is dropped and filled again under its old name.
#pragma once

#include <cstdint>

#include "pg/base/postgres_api.h"

extern "C" {
#include "storage/buffile.h"
}

namespace idgen::pg {

// Either a run of `size` live rows, or a deleted version, whose `size` bytes follow.
struct RowRecord {
  TransactionId xmin;
  TransactionId xmax;
  std::uint32_t size;
  std::uint32_t was_updated;
};

// What was saved of one table. It lasts until the end of the transaction.
struct SavedRows {
  Oid schema;
  NameData name;
  TransactionId saved_by;  // may be a subtransaction, and be rolled back
  TupleDesc columns;
  List* types;
  TransactionId oldest;   // of those in the records
  TransactionId removed;  // the latest deleter of a version that was too old to be saved
  BufFile* file;
  Oid restored_to;

  void rewind() const;
  // False at the end. The bytes of a deleted version go into the buffer.
  bool read(RowRecord& record, StringInfo buffer) const;
  // The rewrite has recorded that the table holds no old transaction ID.
  void lower_frozen_xid() const;
};

[[nodiscard]] bool is_heap(Relation table);

// Those saved under this table's name, and not taken yet. Null if there are none.
[[nodiscard]] SavedRows* take_saved_rows(Relation table);

}  // namespace idgen::pg
