#include "sim/database.h"

#include <algorithm>
#include <bit>
#include <list>

namespace idgen::sim {

// The core's IssuerStore, for one call. It holds the database's lock.
class Database::Store {
 public:
  Store(Database& database, Machine& machine, const PermitKey& key)
      : database_(database), machine_(machine), key_(key) {
    database_.locked = true;
  }
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store() { database_.locked = false; }

  [[nodiscard]] UnixMs read(CheckpointCopy copy) const {
    return log_.latest().checkpoints[at(copy)];
  }
  [[nodiscard]] Millis read_lead() const { return log_.latest().lead; }
  void set_lead(Millis lead) { write().lead = lead; }

  LogPosition raise(CheckpointCopy copy, UnixMs time) {
    Stored& next = write();
    next.checkpoints[at(copy)] = std::max(next.checkpoints[at(copy)], time);
    return log_.end();
  }

  LogPosition set(CheckpointCopy copy, UnixMs time) {
    Stored& next = write();
    if (const auto loss = std::exchange(loss_when_lowered, std::nullopt)) {
      database_.history.losses.push_back(*loss);
    }
    next.lowered_from = std::max(next.lowered_from, next.checkpoint());
    next.checkpoints[at(copy)] = time;
    // If the retirement is cut short, only a server that has seen the checkpoint can repair it.
    if (!database_.checkpoint_seen_) {
      database_.allow_going_back();
    }
    return log_.end();
  }

  void flush(LogPosition position) {
    if (position <= log_.flushed()) {
      return;
    }
    may_be_interrupted();
    if (machine_.flush_takes > 0 && !state_.stalled) {
      state_.stall(machine_.flush_takes);
    }
    log_.flush(position);
  }

  [[nodiscard]] UnixMs wall_clock() const { return state_.read(machine_.clock); }
  [[nodiscard]] Millis monotonic_clock() const { return state_.time; }
  [[nodiscard]] bool is_standby() const { return machine_.standby; }
  [[nodiscard]] std::uint64_t random() const { return state_.rng.bits(); }

  std::optional<std::span<const LocalRow>> lease_rows() {
    if (database_.lease_table_locked) {
      return std::nullopt;
    }
    std::vector<LocalRow>& rows = scans_.emplace_back();
    rows.reserve(log_.latest().rows->size());
    for (const Row& row : *log_.latest().rows) {
      rows.emplace_back(row.columns).own =
          !machine_.standby && row.holder == database_.holder(machine_);
    }
    return rows;
  }

  void add_lease_row(Worker worker, LeaseSource source, UnixMs from, UnixMs until) {
    auto rows = std::make_shared<std::vector<Row>>(*log_.latest().rows);
    const auto place = std::find_if(rows->begin(), rows->end(),
                                    [&](const Row& row) { return row.columns.worker > worker; });
    rows->insert(place, {{worker, source, true, false, from, until}, database_.holder(machine_)});
    if (until == 0) {
      database_.note_claim(machine_, key_, worker);
      claimed = true;
    }
    write().rows = rows;
    flush(log_.end());
  }

  [[nodiscard]] UnixMs last_issued(const Layout& layout, Worker worker) const {
    const Counter counter = machine_.counters[worker];
    return counter != 0 ? last_used(layout, counter) : 0;
  }

  static void report(IssuerAlert /*alert*/, Worker /*worker*/, const PermitKey& /*previous*/) {}
  static Error no_free_worker(UnixMs /*until*/) { return {ErrorCode::kNoFreeWorker, ""}; }

  // For the checker.
  bool claimed = false;
  std::optional<Loss> loss_when_lowered;

 private:
  static std::size_t at(CheckpointCopy copy) { return static_cast<std::size_t>(copy); }

  Stored& write() {
    state_.checker.require(!machine_.standby, "a standby wrote");
    may_be_interrupted();
    return log_.write();
  }

  void may_be_interrupted() {
    int& left = machine_.writes_until_interruption;
    if (left > 0 && !state_.stalled && --left == 0) {
      throw Interruption{};
    }
  }

  Database& database_;
  Machine& machine_;
  const PermitKey& key_;
  State& state_ = *database_.state_;
  Log<Stored>& log_ = database_.log_;
  std::list<std::vector<LocalRow>> scans_;
};

Database::Database(State& state) : state_(&state) {
  history.name = state.checker.next_serial();
  reinstall();
}

Result<SharedPermit> Database::extend(Machine& machine, const PermitRequest& request) {
  Checker& checker = state_->checker;
  const bool checkpoint_is_gone = !checkpoint_seen_ && log_.latest().checkpoint() == 0;
  Store store(*this, machine, request.key);
  PermitIssuer changed = issuer;
  const auto next = changed.extend(store, request);
  issuer = changed;

  if (!machine.standby) {
    checkpoint_seen_ = true;
    log_.latest().lowered_from = 0;
    log_.latest().was_reset = false;
  } else if (last_id_logged_) {
    // Limit: a standby's IDs are not ordered against its primary's.
    history.progress.last_id = kNoId;
    last_id_logged_ = false;
    ++order_breaks;
  }
  if (!next || next->permit.until <= next->permit.from) {
    return next;
  }
  const Worker worker = next->permit.worker;
  source = {checker.next_serial(), !machine.standby};
  last_granted_ = request.granted ? next->permit : Permit{};
  const Permit& retired = log_.latest().retired;
  checker.require(worker != retired.worker || next->permit.from >= retired.until,
                  "a retired number is used before its last ID");
  if (!request.granted) {
    const Claim* claim = own_claim(machine, worker, lease_source(request.key.config));
    checker.require(claim != nullptr, "a server uses a number that another has claimed");
    checker.require(store.claimed || !checkpoint_is_gone, "a claim outlived its checkpoint");
    last_drawn_ = request.key.config.constraint.worker_id ? kNoWorker : worker;
    source.claim = claim != nullptr ? *claim : Claim{};
  }
  return next;
}

void Database::retire(Machine& machine, const PermitKey& key) {
  Store store(*this, machine, key);
  store.loss_when_lowered = loss_in_retirement(machine);
  Permit used = last_granted_;
  if (used.worker != kNoWorker) {
    used.until = std::min(used.until, store.last_issued(key.layout, used.worker) + 1);
  }
  PermitIssuer changed = issuer;
  if (changed.retire(store, key, state_->settings.window)) {
    issuer = changed;
    log_.latest().retired = used;
    checkpoint_seen_ = true;
    last_granted_ = {};
    last_drawn_ = kNoWorker;
    allow_going_back();
  }
}

// Limit: a retirement cannot put into quarantine what the database no longer knows. Of a registry's
// numbers, and of those whose rows were deleted, it knows the one in use.
Loss Database::loss_in_retirement(const Machine& machine) const {
  Loss loss{state_->checker.next_serial(), 0, ~WorkerSet{}, machine.run, last_granted_.worker};
  for (const Claim& claim : claims_) {
    loss.local |= claim.deleted && claim.worker != last_drawn_ ? bit_of(claim.worker) : 0;
  }
  return loss;
}

void Database::lower_dumped_checkpoint(UnixMs time) {
  // Between the two writes of a repair or a retirement, it may be the only one that is high.
  if (log_.latest().checkpoints[1] >= log_.latest().checkpoints[0]) {
    UnixMs& dumped = log_.write().checkpoints[0];
    dumped = std::min(dumped, time);
    flush_all();
  }
}

// Limit: only a server that has seen the checkpoint can repair it, and only until it stops.
void Database::reset_both_checkpoints() {
  Stored& next = log_.write();
  next.lowered_from = std::max(next.lowered_from, next.checkpoint());
  next.was_reset = true;
  next.checkpoints = {};
  flush_all();
  if (!checkpoint_seen_) {
    allow_any_repeat();
  }
}

// The table's trigger keeps a quarantine until the clock has passed its end.
void Database::delete_lease_rows(UnixMs now) {
  auto rows = std::make_shared<std::vector<Row>>();
  WorkerSet freed = 0;
  for (const Row& row : *log_.latest().rows) {
    if (row.columns.valid_until > now) {
      rows->push_back(row);
    } else if (row.columns.valid_until != 0) {
      freed |= bit_of(row.columns.worker);
    }
  }
  log_.write().rows = rows;
  log_.latest().retired = {};
  flush_all();
  for (Claim& claim : claims_) {
    claim.deleted = true;
  }
  // Limit: once a quarantine is deleted, a clock that goes back into it can repeat its IDs.
  history.losses.push_back({state_->checker.next_serial(), freed, freed});
}

void Database::crash() {
  log_.crash(state_->rng);
  issuer = {};
  lease_table_locked = checkpoint_seen_ = false;
  last_granted_ = {};
  last_drawn_ = kNoWorker;
  const Stored& stored = log_.latest();
  if (stored.checkpoint() < stored.lowered_from) {
    stored.was_reset ? allow_any_repeat() : allow_going_back();
  }
  // Limit: a standby has no checkpoint of its own, so its order does not outlast a restart.
  if (!last_id_logged_) {
    history.progress.last_id = kNoId;
  }
}

void Database::fall_behind(LogPosition lag) {
  log_.fall_behind(lag);
  history.progress = log_.durable().progress;
  last_id_logged_ = true;
}

void Database::note_issued(Id id, bool ordered, bool logged) {
  Progress& progress = history.progress;
  progress.serial = state_->checker.next_serial();
  if (ordered && id > progress.last_id) {
    progress.last_id = id;
    last_id_logged_ = logged;
  }
  if (last_id_logged_) {
    log_.durable().progress = progress;
  }
}

Worker Database::numbers_taken(WorkerRange range) const {
  WorkerSet taken = 0;
  for (const Row& row : *log_.latest().rows) {
    taken |= range.contains(row.columns.worker) ? bit_of(row.columns.worker) : 0;
  }
  return std::popcount(taken);
}

const Claim* Database::own_claim(const Machine& machine, Worker worker, LeaseSource kind) const {
  const auto found = std::find_if(claims_.rbegin(), claims_.rend(), [&](const Claim& claim) {
    return claim.worker == worker && claim.source == kind && claim.holder == holder(machine);
  });
  return found != claims_.rend() ? &*found : nullptr;
}

void Database::note_claim(const Machine& machine, const PermitKey& key, Worker worker) {
  const WorkerRange range = key.config.constraint.range_in(key.layout).value_or(WorkerRange{});
  Claim claim{worker, lease_source(key.config), holder(machine), range};
  claim.free = range.count - numbers_taken(range);
  // A server goes on with a number whose row was deleted, or to which it returns.
  claim.forced = key.config.constraint.worker_id || claim.free == 0 ||
                 own_claim(machine, worker, claim.source) != nullptr;
  state_->checker.require(claim.forced || numbers_taken({worker, 1}) == 0,
                          "a number with a row was taken while others were free");
  state_->checker.check_claim(claim);
  claims_.push_back(claim);
}

void Database::allow_going_back() {
  Stored& stored = log_.latest();
  history.progress.last_id = stored.progress.last_id = kNoId;
  stored.lowered_from = 0;
  stored.was_reset = false;
  ++order_breaks;
}

void Database::allow_any_repeat() {
  history.losses.push_back({state_->checker.next_serial(), ~WorkerSet{}, ~WorkerSet{}});
  allow_going_back();
}

}  // namespace idgen::sim
