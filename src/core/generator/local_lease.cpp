#include "core/generator/local_lease.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "core/base/assert.h"

namespace idgen {
namespace {

using Rows = std::span<const LocalRow>;

constexpr std::uint32_t kMostStripes = 1U << (kMaxWorkerBits + 1) / 2;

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
void for_each_taken(Rows rows, WorkerRange range, auto visit) {
  for (Rows rest = rows; !rest.empty();) {
    const Rows group = rows_of(rest, rest.front().worker);
    if (range.contains(group.front().worker)) {
      visit(group.front().worker, group);
    }
    rest = rest.subspan(group.size());
  }
}

std::uint64_t mix(Place place, std::uint64_t hash) { return (place ^ hash) * kGoldenRatio >> 32; }

// `visit_all` calls its argument with each candidate, in the same order each time.
std::uint64_t count_of(auto visit_all) {
  std::uint64_t count = 0;
  visit_all([&](Worker) { ++count; });
  return count;
}

// The candidate at that index, counting round and round. Empty if there is none.
std::optional<Worker> nth_of(auto visit_all, std::uint64_t index) {
  std::uint64_t skip = index % std::max<std::uint64_t>(count_of(visit_all), 1);
  std::optional<Worker> chosen;
  visit_all([&](Worker worker) { chosen = skip-- == 0 ? worker : chosen; });
  return chosen;
}

bool is_elsewhere(Place other, const Lineage& lineage) {
  return other != kNoPlace && other != lineage.place;
}

// Whether another server has been on this very timeline, as the origin of a snapshot has.
bool is_copy(Rows rows, const Lineage& lineage) {
  return is_elsewhere(lineage.birthplace, lineage) ||
         std::ranges::any_of(rows, [&](const LocalRow& row) {
           return row.same_timeline && is_elsewhere(row.place, lineage);
         });
}

// The newest one. A claim without a place is ours unless we are known to be a copy.
std::optional<LocalLease> own_claim(Rows rows, const ClaimRequest& request) {
  const LeaseSource source = request.configured ? LeaseSource::kConfigured : LeaseSource::kLocal;
  const bool copy = is_copy(rows, request.lineage);
  std::optional<LocalLease> best;
  std::pair<bool, UnixMs> best_rank;
  for_each_taken(rows, request.range, [&](Worker worker, Rows group) {
    const UnixMs not_before = quarantined_until(group, worker);
    for (const LocalRow& row : group) {
      const bool here = row.place == request.lineage.place;
      const bool ours =
          row.same_timeline && row.source == source && (here || (row.place == kNoPlace && !copy));
      const std::pair rank{here, row.valid_from};
      if (ours && row.valid_from >= not_before && (!best || rank > best_rank)) {
        best = {here ? Choice::kKept : Choice::kCarriedOver, worker, not_before, row.valid_from};
        best_rank = rank;
      }
    }
  });
  return best;
}

// The numbers that have no row.
//
// A promoted standby need not have seen its primary's rows. So the numbers, in a ring that starts
// at the lineage's hash, are divided into stripes, and each timeline keeps to its own.
class FreeNumbers {
 public:
  FreeNumbers(Rows rows, const ClaimRequest& request)
      : rows_(rows),
        first_(request.range.first),
        size_(static_cast<std::uint32_t>(request.range.count)),
        hash_(request.lineage.hash),
        turn_(request.lineage.timeline - 1),
        stripes_(1U << (std::countr_zero(size_) + 1) / 2),
        free_(size_) {
    std::array<std::uint32_t, kMostStripes> taken{};
    for_each_taken(rows, request.range, [&](Worker worker, Rows) {
      --free_;
      stripe_full_ |= ++taken[stripe_of(worker)] == size_ / stripes_;
    });
  }

  // For the first server on a timeline. Once any stripe is full, the free numbers are divided
  // anew, which still separates timelines that have seen the same rows.
  [[nodiscard]] std::optional<Worker> in_own_stripe(Place place) const {
    const std::uint32_t stripes = std::clamp(free_, 1U, stripes_);
    return pick(place, [&](Worker worker, std::uint32_t rank) {
      return (stripe_full_ ? rank % stripes : stripe_of(worker)) == turn_ % stripes;
    });
  }

  // For a copy. While others are left, it avoids the number that its origin would take next, which
  // matters if that had none yet, and the stripe of the next promotion.
  [[nodiscard]] std::optional<Worker> in_any_stripe(Place place, Place birthplace) const {
    const auto reserved = birthplace != kNoPlace ? in_own_stripe(birthplace) : std::nullopt;
    const auto number = pick(place, [&](Worker worker, std::uint32_t) {
      return worker != reserved && stripe_of(worker) != (turn_ + 1) % stripes_;
    });
    return number ? number : pick(place, [&](Worker worker, std::uint32_t) {
      return worker != reserved || free_ == 1;
    });
  }

 private:
  [[nodiscard]] std::uint32_t stripe_of(Worker worker) const {
    return static_cast<std::uint32_t>(worker - first_ - hash_) % stripes_;
  }

  // Lets the place choose among the numbers that `fits` accepts. It is given each with its rank.
  [[nodiscard]] std::optional<Worker> pick(Place place, auto fits) const {
    const auto visit_fitting = [&](auto visit) {
      for (std::uint32_t offset = 0, rank = 0; offset < size_; ++offset) {
        const Worker worker = first_ + static_cast<Worker>((hash_ + offset) % size_);
        if (rows_of(rows_, worker).empty() && fits(worker, rank++)) {
          visit(worker);
        }
      }
    };
    return nth_of(visit_fitting, mix(place, hash_) + turn_ / stripes_);
  }

  Rows rows_;
  Worker first_;
  std::uint32_t size_;  // a power of two, like the number of stripes
  std::uint64_t hash_;
  std::uint32_t turn_;  // the timeline, from 0
  std::uint32_t stripes_;
  std::uint32_t free_;
  bool stripe_full_ = false;
};

LocalLease configured_number(Rows rows, const ClaimRequest& request) {
  const Worker worker = request.range.first;
  const Rows group = rows_of(rows, worker);
  const UnixMs not_before = quarantined_until(group, worker);
  const bool copy = is_copy(rows, request.lineage);
  const bool inherited = std::ranges::any_of(group, [&](const LocalRow& row) {
    const bool other_server = row.place == kNoPlace ? copy || !row.same_timeline
                                                    : is_elsewhere(row.place, request.lineage);
    return other_server && row.valid_until == 0 && row.valid_from >= not_before;
  });
  return {inherited ? Choice::kReused : Choice::kNew, worker, not_before};
}

// When every number has a row: the place picks among those that are out of quarantine, from the
// half whose last claims are the oldest. So copies still differ, and leave their origin's number
// alone.
LocalLease reused_number(Rows rows, const ClaimRequest& request, UnixMs now) {
  constexpr UnixMs kNever = std::numeric_limits<UnixMs>::max();
  const auto claimed_by = [&](UnixMs time) {
    return [&, time](auto visit) {
      for_each_taken(rows, request.range, [&](Worker worker, Rows group) {
        if (quarantined_until(group, worker) <= now &&
            std::ranges::max(group, {}, &LocalRow::valid_from).valid_from <= time) {
          visit(worker);
        }
      });
    };
  };
  const std::uint64_t usable = count_of(claimed_by(kNever));
  UnixMs median = kNever;
  for (UnixMs step = UnixMs{1} << 62; step > 0; step /= 2) {
    median -= 2 * count_of(claimed_by(median - step)) >= usable ? step : 0;
  }
  const Lineage& lineage = request.lineage;
  if (const auto worker =
          nth_of(claimed_by(median), mix(lineage.place, lineage.hash) + lineage.timeline)) {
    return {Choice::kReused, *worker, quarantined_until(rows, *worker)};
  }
  UnixMs first_free_at = kNever;
  for_each_taken(rows, request.range, [&](Worker worker, Rows group) {
    first_free_at = std::min(first_free_at, quarantined_until(group, worker));
  });
  return {Choice::kNoneFree, kNoWorker, first_free_at};
}

}  // namespace

LocalLease choose_local_lease(Rows rows, const ClaimRequest& request, UnixMs now) {
  const Lineage& lineage = request.lineage;
  IDGEN_ASSERT(lineage.place != kNoPlace);
  if (const auto own = own_claim(rows, request)) {
    return *own;
  }
  if (request.configured) {
    return configured_number(rows, request);
  }
  if (request.range.contains(request.in_use) && rows_of(rows, request.in_use).empty()) {
    return {Choice::kNew, request.in_use, 0};
  }
  const FreeNumbers free(rows, request);
  const auto worker = is_copy(rows, lineage) ? free.in_any_stripe(lineage.place, lineage.birthplace)
                                             : free.in_own_stripe(lineage.place);
  return worker ? LocalLease{Choice::kNew, *worker, 0} : reused_number(rows, request, now);
}

UnixMs quarantined_until(Rows rows, Worker worker) {
  UnixMs until = 0;
  for (const LocalRow& row : rows_of(rows, worker)) {
    until = std::max(until, row.valid_until);
  }
  return until;
}

UnixMs retired_until(Rows rows, Worker worker) {
  UnixMs until = 0;
  for (const LocalRow& row : rows_of(rows, worker)) {
    until = std::max(until, row.source == LeaseSource::kRetired ? row.valid_until : 0);
  }
  return until;
}

}  // namespace idgen
