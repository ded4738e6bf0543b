// The permit issuer's view of this database: the checkpoint's sequences and idgen.lease.
#pragma once

#include <optional>
#include <span>

#include "core/generator/permit_issuer.h"
#include "pg/base/clock.h"
#include "pg/runtime/place.h"
#include "pg/storage/catalog.h"
#include "pg/storage/sequence_page.h"

namespace idgen::pg {

// IssuerStore describes the members. Writing needs the database lock.
class DatabaseStore {
 public:
  DatabaseStore() = default;

  // Never queues for a lock, and does without idgen.lease if that is locked.
  static Result<DatabaseStore> try_open(const Relations& found, const PermitKey& key);
  // Waits for the locks as a statement does.
  static DatabaseStore open(const Relations& found, const PermitKey& key);
  void close() const;

  // Whether the relations are as the extension made them.
  Result<> check() const;

  [[nodiscard]] UnixMs read(CheckpointCopy copy) const { return page(copy).read(); }
  [[nodiscard]] Millis read_lead() const;
  void set_lead(Millis lead) const;
  LogPosition raise(CheckpointCopy copy, UnixMs time);
  LogPosition set(CheckpointCopy copy, UnixMs time) { return page(copy).set(time); }
  static void flush(LogPosition position) { SequencePage::flush(position); }

  [[nodiscard]] std::optional<std::span<const LocalRow>> lease_rows() const;
  void add_lease_row(Worker worker, LeaseSource source, UnixMs from, UnixMs until);

  [[nodiscard]] static UnixMs wall_clock() { return wall_ms(); }
  [[nodiscard]] static Millis monotonic_clock() { return monotonic_ms(); }
  [[nodiscard]] static std::uint64_t random() { return random_number(); }
  [[nodiscard]] static bool is_standby() { return RecoveryInProgress(); }
  [[nodiscard]] static UnixMs last_issued(const Layout& layout, Worker worker);
  void report(IssuerAlert kind, Worker worker, const PermitKey& previous) const;
  [[nodiscard]] static Error no_free_worker(UnixMs until);

 private:
  DatabaseStore(const PermitKey& key, const SequencePair& sequences, Oid lead, Relation leases)
      : key_(key), sequences_(sequences), lead_(lead), leases_(leases) {}

  [[nodiscard]] SequencePage page(CheckpointCopy copy) const {
    return SequencePage(copy == CheckpointCopy::kDumped ? sequences_.first : sequences_.second);
  }

  PermitKey key_;
  SequencePair sequences_{};
  Oid lead_ = InvalidOid;
  Relation leases_ = nullptr;
};

static_assert(IssuerStore<DatabaseStore>);

}  // namespace idgen::pg
