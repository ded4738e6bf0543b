// One number, kept in a sequence of the extension: logged, dumped, and outside transactions.
#pragma once

#include <cstdint>

#include "core/generator/high_water_mark.h"
#include "pg/base/error.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

// Unlike setval(), it needs no transaction ID and leaves no lock behind, so the caller's commit has
// nothing more to flush and its open transaction blocks nobody.
class SequencePage {
 public:
  // The sequence is open; for writing, with RowExclusiveLock.
  explicit SequencePage(Relation sequence) : sequence_(sequence) {}

  [[nodiscard]] std::int64_t read() const { return data().last_value; }
  LogPosition set(std::int64_t value);
  LogPosition raise(std::int64_t value);
  // For a user's sequence, which may be unlogged.
  void set_any(std::int64_t value) { write(value, false); }
  static void flush(LogPosition position) { XLogFlush(position); }

 private:
  [[nodiscard]] FormData_pg_sequence_data data() const;
  LogPosition write(std::int64_t value, bool keep_greater);

  Relation sequence_;
};

// Two sequences that are opened and closed together.
struct SequencePair {
  Relation first;
  Relation second;
  LOCKMODE mode;

  // Waits for the locks as a statement does.
  static SequencePair open(Oid first, Oid second, LOCKMODE mode);
  // Fails if a lock is not free at once.
  static Result<SequencePair> try_open(Oid first, Oid second, LOCKMODE mode);

  Result<> check_logged() const;
  void close() const;
};

}  // namespace idgen::pg
