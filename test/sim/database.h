// One database's checkpoint and lease table, and what its server remembers of them. It calls the
// core as src/pg/offer.cpp, local_lease.cpp and retire.cpp do under the database lock.
#pragma once

#include <optional>
#include <vector>

#include "core/ledger.h"
#include "core/local_lease.h"
#include "sim/log.h"
#include "sim/scene.h"

namespace idgen::sim {

// The server's configuration.
struct Terms {
  bool uses_registry = false;
  Placement placement{};

  bool operator==(const Terms&) const = default;

  [[nodiscard]] WorkerRange range_in(const Layout& layout) const {
    return placement.range_in(layout).value_or(WorkerRange{0, 1});
  }
};

struct Published {
  Terms terms;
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
  [[nodiscard]] std::optional<Published> renew(const Terms& terms,
                                               const std::optional<Permit>& grant, UnixMs now);

  // The two halves of a retirement. The first is false if it is refused.
  [[nodiscard]] bool bar_used_numbers(const Terms& terms, UnixMs now);
  void lower_checkpoint_to(UnixMs time);

  void flush_all() { flush(log_.end()); }
  void crash();
  void fall_behind(LogPosition lag);
  void branch() { lineage.branch(scene_->judge.next_serial(), lineage.mark); }

  void note_issued(Id id, bool ordered, bool logged);
  [[nodiscard]] Worker numbers_taken(WorkerRange range) const;

  Identity identity;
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

  [[nodiscard]] std::vector<LocalRow> scan(const Terms& terms) const;
  [[nodiscard]] LocalLease choose(const Terms& terms, UnixMs now) const;
  Tenure record(const Terms& terms, const LocalLease& lease, UnixMs now);
  void append_durably(const Row& row);

  Scene* scene_;
  Log<Stored> log_;
  std::vector<Row> rows_;
  Ledger ledger_;
  bool last_id_logged_ = true;
};

}  // namespace idgen::sim
