// One database's checkpoint and lease table, and what its server remembers of them. It calls the
// core as src/pg/generator/offer.cpp, local_lease.cpp and retire.cpp do under the database lock.
#pragma once

#include <optional>
#include <vector>

#include "core/generator/high_water_mark.h"
#include "core/generator/local_lease.h"
#include "sim/log.h"
#include "sim/scene.h"

namespace idgen::sim {

// The server's configuration.
struct PermitKey {
  bool uses_registry = false;
  WorkerConstraint constraint{};

  bool operator==(const PermitKey&) const = default;

  [[nodiscard]] WorkerRange range_in(const Layout& layout) const {
    return constraint.range_in(layout).value_or(WorkerRange{0, 1});
  }
};

struct Published {
  PermitKey terms;
  Offer offer;
  Tenure tenure;
};

class Database {
 public:
  explicit Database(Scene& scene);

  // The core's CheckpointStore.
  [[nodiscard]] UnixMs read() const { return log_.latest().checkpoint; }
  LogPosition raise(UnixMs time);
  void flush(LogPosition position) { log_.flush(position); }

  // Publishes the next offer. Empty if every number is barred.
  [[nodiscard]] std::optional<Published> renew(const PermitKey& terms,
                                               const std::optional<Permit>& grant, UnixMs now);

  // The two halves of a retirement. The first is false if it is refused.
  [[nodiscard]] bool bar_used_numbers(const PermitKey& terms, UnixMs now);
  void lower_checkpoint_to(UnixMs time);

  void flush_all() { flush(log_.end()); }
  void crash();
  void fall_behind(LogPosition lag);
  void branch() { lineage.branch(scene_->judge.next_serial(), lineage.mark); }

  void note_issued(Id id, bool ordered, bool logged);
  [[nodiscard]] Worker numbers_taken(WorkerRange range) const;

  WorkerConfig identity;
  bool standby = false;
  std::optional<Published> published;
  Generation generation = 0;

  // For the judge.
  Lineage lineage;
  int order_breaks = 0;  // times that the IDs were allowed to go back

 private:
  struct Row {
    Worker worker;
    UnixMs valid_from;
    UnixMs valid_until;
    bool configured = false;
    Tenure tenure{};
  };

  struct Stored {
    UnixMs checkpoint = 0;
    std::size_t rows = 0;
    Mark mark;  // for the judge: reached while this state was the durable one, or before
  };

  [[nodiscard]] std::vector<LocalRow> scan(const PermitKey& terms) const;
  [[nodiscard]] LocalLease choose(const PermitKey& terms, UnixMs now) const;
  Tenure record(const PermitKey& terms, const LocalLease& lease, UnixMs now);
  void append_durably(const Row& row);

  Scene* scene_;
  Log<Stored> log_;
  std::vector<Row> rows_;
  HighWaterMark ledger_;
  bool last_id_logged_ = true;
};

}  // namespace idgen::sim
