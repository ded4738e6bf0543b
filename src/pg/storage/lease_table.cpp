#include "pg/storage/lease_table.h"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

#include "core/layout/rules.h"
#include "pg/base/row_builder.h"
#include "pg/runtime/place.h"
#include "pg/storage/catalog.h"

namespace idgen::pg {
namespace {

enum Column { kWorker = 1, kSource, kHolder, kFrom, kUntil, kRenewedAt, kToken, kAttempt, kEra };

constexpr std::array kSourceNames{"local", "configured", "retired", "registry"};

// What a later release or an operator wrote is taken as a quarantine, the most careful reading.
LeaseSource source_named(std::string_view name) {
  const auto* found = std::ranges::find(kSourceNames, name);
  return found != kSourceNames.end() ? static_cast<LeaseSource>(found - kSourceNames.begin())
                                     : LeaseSource::kRetired;
}

LeaseRow read_row(Relation table, HeapTuple tuple, Worker worker) {
  const auto string = [&](Column number) {
    const auto value = column(table, tuple, number);
    return value ? TextDatumGetCString(*value) : "";
  };
  // An owner can insert any time, infinite ones too. A quarantine must be able to end after it.
  const auto time = [&](Column number) -> std::optional<UnixMs> {
    const auto value = column(table, tuple, number);
    const UnixMs latest = number == kFrom ? kLastEnd - 1 : kLastEnd;
    return value ? std::optional{std::clamp<UnixMs>(to_unix_ms(DatumGetTimestampTz(*value)), 0,
                                                    latest)}
                 : std::nullopt;
  };
  const auto nonce = [&](Column number) -> std::optional<Nonce> {
    const auto value = column(table, tuple, number);
    return value ? std::optional{nonce_from_datum(*value)} : std::nullopt;
  };
  return {.worker = worker,
          .source = source_named(string(kSource)),
          .holder = string(kHolder),
          .valid_from = time(kFrom).value_or(0),
          .valid_until = time(kUntil),
          .renewed_at = time(kRenewedAt),
          .token_hash = nonce(kToken),
          .attempt = nonce(kAttempt),
          .era = time(kEra),
          .location = tuple->t_self};
}

std::optional<Datum> nonce_datum(const std::optional<Nonce>& nonce) {
  return nonce ? std::optional{PointerGetDatum(nonce->data())} : std::nullopt;
}

// The part that names the server, and the address, which is only a label. Either may be empty.
std::pair<std::string_view, std::string_view> split_holder(std::string_view holder) {
  std::size_t end = 0;
  for (int slashes = 0; slashes < 5 && end < holder.size(); ++end) {
    slashes += holder[end] == '/' ? 1 : 0;
  }
  return {{holder.data(), end}, {holder.data() + end, holder.size() - end}};
}

}  // namespace

const char* source_name(LeaseSource source) {
  return kSourceNames[static_cast<std::size_t>(source)];
}

Result<> check_lease_table(Relation table) {
  return check_table(table, {INT4OID, TEXTOID, TEXTOID, TIMESTAMPTZOID, TIMESTAMPTZOID,
                             TIMESTAMPTZOID, UUIDOID, UUIDOID, TIMESTAMPTZOID});
}

std::span<LeaseRow> read_lease_rows(Relation table, Snapshot snapshot, std::optional<Worker> only) {
  value_or_raise(check_lease_table(table));
  std::span<LeaseRow> rows;
  const auto collect = [&](HeapTuple tuple) {
    const Worker worker = DatumGetInt32(column(table, tuple, kWorker).value_or(0));
    if (!only || worker == *only) {
      append(rows, read_row(table, tuple, worker));
    }
  };
  for_each_row(table, collect, snapshot);
  std::sort(rows.begin(), rows.end(), [](const LeaseRow& left, const LeaseRow& right) {
    return std::tie(left.worker, left.valid_until) < std::tie(right.worker, right.valid_until);
  });
  return rows;
}

HeapTuple lease_tuple(Relation table, const LeaseRow& row) {
  return RowBuilder()
      .integer(row.worker)
      .text(source_name(row.source))
      .text(row.holder)
      .timestamp(row.valid_from)
      .timestamp(row.valid_until)
      .timestamp(row.renewed_at)
      .datum(nonce_datum(row.token_hash))
      .datum(nonce_datum(row.attempt))
      .timestamp(row.era)
      .tuple(RelationGetDescr(table));
}

std::span<const LocalRow> read_local_rows(Relation table, Oid installation) {
  const auto [server, address] = split_holder(local_holder(installation));
  SnapshotData dirty{};
  InitDirtySnapshot(dirty);
  std::span<LocalRow> rows;
  for (const LeaseRow& row : read_lease_rows(table, &dirty)) {
    const auto [its_server, its_address] = split_holder(row.holder);
    append(rows, {.worker = row.worker,
                  .source = row.source,
                  .own = row.source != LeaseSource::kRegistry && its_server == server,
                  .other_host = !its_address.empty() && its_address != address,
                  .valid_from = row.valid_from,
                  .valid_until = row.valid_until.value_or(0)});
  }
  return rows;
}

const char* local_holder(Oid installation) {
  const TimeLineID timeline = RecoveryInProgress() ? 0 : GetWALInsertionTimeLine();
  return psprintf(UINT64_FORMAT "/%u/%u/%u/%016llx/%s", GetSystemIdentifier(), MyDatabaseId,
                  timeline, installation, static_cast<unsigned long long>(this_place()),
                  this_address());
}

}  // namespace idgen::pg
