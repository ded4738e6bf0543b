#include "core/generator/local_lease.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <optional>

namespace idgen {
namespace {

using Rows = std::span<const LocalRow>;

constexpr Worker kMaxStride = Worker{1} << (kMaxWorkerBits + 1) / 2;

Rows rows_of(Rows rows, Worker worker) {
  const auto by_worker = [](const LocalRow& left, const LocalRow& right) {
    return left.worker < right.worker;
  };
  LocalRow key{};
  key.worker = worker;
  const auto [first, last] = std::equal_range(rows.begin(), rows.end(), key, by_worker);
  return {first, last};
}

// Visits each number in the range that has rows, with its rows.
template <typename Visit>
void for_each_taken(Rows rows, WorkerRange range, Visit visit) {
  for (Rows rest = rows; !rest.empty();) {
    const Rows group = rows_of(rest, rest.front().worker);
    if (range.contains(group.front().worker)) {
      visit(group.front().worker, group);
    }
    rest = rest.subspan(group.size());
  }
}

std::optional<LocalLease> newest_own_claim(Rows rows, WorkerRange range) {
  std::optional<LocalLease> newest;
  for_each_taken(rows, range, [&](Worker worker, Rows group) {
    const UnixMs bar = barred_until(group, worker);
    for (const LocalRow& row : group) {
      if (row.mine && row.valid_from >= bar && (!newest || row.valid_from > newest->claimed_at)) {
        newest = LocalLease{Choice::kKept, worker, bar, row.valid_from};
      }
    }
  });
  return newest;
}

// The numbers of the range, in a ring that starts at the claimant's hash.
struct Ring {
  WorkerRange range;
  Worker start;

  [[nodiscard]] Worker at(Worker offset) const {
    return range.first + (start + offset) % range.count;
  }
  [[nodiscard]] Worker offset_of(Worker worker) const {
    return (worker - range.first - start + range.count) % range.count;
  }

  // The caller has counted that there is one.
  [[nodiscard]] Worker nth_free(Rows rows, Worker offset, Worker stride, std::uint32_t nth) const {
    for (;; offset += stride) {
      if (rows_of(rows, at(offset)).empty() && nth-- == 0) {
        return at(offset);
      }
    }
  }
};

// Copies of one database differ only in their timeline, and need not have seen each other's rows.
// So the ring is dealt out into hands, and a timeline draws only from its own. Once any hand is
// empty, it takes the timeline-th free number, which still differs among copies with equal rows.
std::optional<Worker> free_number(Rows rows, const ClaimRequest& claimant) {
  const WorkerRange range = claimant.range;
  const Ring ring{range, static_cast<Worker>(claimant.hash % static_cast<unsigned>(range.count))};
  const Worker hands = Worker{1} << (std::countr_zero(static_cast<unsigned>(range.count)) + 1) / 2;

  std::array<std::uint32_t, kMaxStride> free_in_hand{};
  std::fill_n(free_in_hand.begin(), hands, range.count / hands);
  auto free = static_cast<std::uint32_t>(range.count);
  bool hand_empty = false;
  for_each_taken(rows, range, [&](Worker worker, Rows) {
    --free;
    hand_empty |= --free_in_hand[ring.offset_of(worker) % hands] == 0;
  });

  const std::uint32_t turn = claimant.timeline - 1;
  if (free == 0) {
    return std::nullopt;
  }
  if (hand_empty) {
    return ring.nth_free(rows, 0, 1, turn % free);
  }
  const auto hand = static_cast<Worker>(turn % hands);
  return ring.nth_free(rows, hand, hands, turn / hands % free_in_hand[hand]);
}

LocalLease oldest_unbarred(Rows rows, WorkerRange range, UnixMs now) {
  constexpr UnixMs kNever = std::numeric_limits<UnixMs>::max();
  LocalLease lease{Choice::kNoneFree, kNoWorker, kNever};
  UnixMs oldest = kNever;
  for_each_taken(rows, range, [&](Worker worker, Rows group) {
    const UnixMs bar = barred_until(group, worker);
    UnixMs claimed = 0;
    for (const LocalRow& row : group) {
      claimed = std::max(claimed, row.valid_from);
    }
    if (bar <= now && claimed < oldest) {
      oldest = claimed;
      lease = {Choice::kReused, worker, bar};
    } else if (lease.choice == Choice::kNoneFree) {
      lease.not_before = std::min(lease.not_before, bar);
    }
  });
  return lease;
}

}  // namespace

UnixMs barred_until(Rows rows, Worker worker) {
  UnixMs bar = 0;
  for (const LocalRow& row : rows_of(rows, worker)) {
    bar = std::max(bar, row.valid_until);
  }
  return bar;
}

LocalLease choose_local_lease(Rows rows, const ClaimRequest& claimant, UnixMs now) {
  const WorkerRange range = claimant.range;
  if (const auto own = newest_own_claim(rows, range)) {
    return *own;
  }
  if (claimant.configured) {
    return {Choice::kNew, range.first, barred_until(rows, range.first)};
  }
  if (range.contains(claimant.in_use) && rows_of(rows, claimant.in_use).empty()) {
    return {Choice::kNew, claimant.in_use, 0};
  }
  if (const auto worker = free_number(rows, claimant)) {
    return {Choice::kNew, *worker, 0};
  }
  return oldest_unbarred(rows, range, now);
}

}  // namespace idgen
