#include "core/generator/local_lease.h"

#include <algorithm>
#include <limits>

namespace idgen {
namespace {

using Rows = std::span<const LocalRow>;

constexpr UnixMs kNever = std::numeric_limits<UnixMs>::max();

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

// `visit_all` calls its argument with each candidate, in rising order.
std::uint64_t count_of(auto visit_all) {
  std::uint64_t count = 0;
  visit_all([&](Worker) { ++count; });
  return count;
}

// Empty if there is no candidate. A registry grants from the lowest number up, and a failover can
// lose its newest grants. So a database that has made grants draws from the upper half.
std::optional<Worker> draw(auto visit_all, Rows rows, std::uint64_t random) {
  const std::uint64_t count = count_of(visit_all);
  const bool grants = std::ranges::count(rows, LeaseSource::kRegistry, &LocalRow::source) > 0;
  const std::uint64_t lowest = grants ? count / 2 : 0;
  std::uint64_t skip = lowest + random % std::max<std::uint64_t>(count - lowest, 1);
  std::optional<Worker> chosen;
  visit_all([&](Worker worker) { chosen = skip-- == 0 ? worker : chosen; });
  return chosen;
}

// The newest of one number's claims that is not over and that `fits`, or null.
const LocalRow* open_claim(Rows group, auto fits) {
  const UnixMs not_before = group.empty() ? 0 : quarantined_until(group, group.front().worker);
  const LocalRow* newest = nullptr;
  for (const LocalRow& row : group) {
    if (row.valid_until == 0 && row.valid_from >= not_before && fits(row) &&
        (newest == nullptr || row.valid_from > newest->valid_from)) {
      newest = &row;
    }
  }
  return newest;
}

const LocalRow* own_claim(Rows rows, const ClaimRequest& request) {
  const LeaseSource source = request.configured ? LeaseSource::kConfigured : LeaseSource::kLocal;
  const LocalRow* newest = nullptr;
  for_each_taken(rows, request.range, [&](Worker, Rows group) {
    const LocalRow* claim =
        open_claim(group, [&](const LocalRow& row) { return row.own && row.source == source; });
    if (claim != nullptr && (newest == nullptr || claim->valid_from > newest->valid_from)) {
      newest = claim;
    }
  });
  return newest;
}

LocalLease configured_number(Rows rows, Worker worker) {
  const LocalRow* last = open_claim(rows_of(rows, worker), [](const LocalRow&) { return true; });
  return {last != nullptr && last->other_host ? Choice::kReused : Choice::kNew, worker,
          quarantined_until(rows, worker)};
}

std::optional<Worker> free_number(Rows rows, const ClaimRequest& request) {
  const auto visit_free = [&](auto visit) {
    for (Worker worker = request.range.first; request.range.contains(worker); ++worker) {
      if (rows_of(rows, worker).empty()) {
        visit(worker);
      }
    }
  };
  return draw(visit_free, rows, request.random);
}

// Draws among the numbers that are out of quarantine, from the half whose newest rows are the
// oldest. So copies still differ, and leave their origin's number alone.
LocalLease reused_number(Rows rows, const ClaimRequest& request, UnixMs now) {
  const auto unused_since = [&](UnixMs time) {
    return [&, time](auto visit) {
      for_each_taken(rows, request.range, [&](Worker worker, Rows group) {
        if (quarantined_until(group, worker) <= now &&
            std::ranges::max(group, {}, &LocalRow::valid_from).valid_from <= time) {
          visit(worker);
        }
      });
    };
  };
  // A binary search, since the core allocates no memory to sort in.
  const std::uint64_t usable = count_of(unused_since(kNever));
  UnixMs median = kNever;
  for (UnixMs step = UnixMs{1} << 62; step > 0; step /= 2) {
    median -= 2 * count_of(unused_since(median - step)) >= usable ? step : 0;
  }
  if (const auto worker = draw(unused_since(median), rows, request.random)) {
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
  if (const LocalRow* claim = own_claim(rows, request)) {
    // A return to an earlier number gets a new row, or the claim would pass for one that has ended.
    return {LiveClaims(rows, now).is_superseded(*claim) ? Choice::kNew : Choice::kKept,
            claim->worker, quarantined_until(rows, claim->worker), claim->valid_from};
  }
  if (request.configured) {
    return configured_number(rows, request.range.first);
  }
  if (request.range.contains(request.in_use) && rows_of(rows, request.in_use).empty()) {
    return {Choice::kNew, request.in_use, 0};
  }
  const auto worker = free_number(rows, request);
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

UnixMs last_claimed(Rows rows, Worker worker) {
  UnixMs time = 0;
  for (const LocalRow& row : rows_of(rows, worker)) {
    time = std::max(time, row.valid_until == 0 ? row.valid_from : 0);
  }
  return time;
}

LiveClaims::LiveClaims(Rows rows, UnixMs time) : rows_(rows) {
  for_each_taken(rows, {0, 1 << kMaxWorkerBits}, [&](Worker, Rows group) {
    const LocalRow* claim =
        open_claim(group, [&](const LocalRow& row) { return row.valid_from <= time; });
    since_ = std::max(since_, claim != nullptr ? claim->valid_from : 0);
  });
}

bool LiveClaims::includes(const LocalRow& row) const {
  return row.valid_until == 0 && (row.own || !is_superseded(row)) &&
         row.valid_from >= quarantined_until(rows_, row.worker);
}

bool LiveClaims::has_number(Worker worker) const {
  return open_claim(rows_of(rows_, worker),
                    [&](const LocalRow& row) { return row.own || !is_superseded(row); }) != nullptr;
}

}  // namespace idgen
