// Each process has its own copy of the settings. On a reload it reads the files again by itself, an
// idle one maybe days later, and can then see an edit that was never reloaded. The postmaster's
// copy is the true one, and a process has that from its start until the next reload.
//
// So the values are published in shared memory, and all processes go by those. One whose own copy
// differs has the postmaster start a background worker, the reader, which publishes its values and
// exits.
#include "pg/runtime/worker_config.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "pg/base/clock.h"
#include "pg/base/libpq.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/settings.h"
#include "pg/runtime/shared_memory.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

constexpr Millis kLongestWait = 5000;
constexpr Millis kRelaunchAfter = 500;

// The three values, each ending with a NUL.
struct Values {
  std::size_t size = 0;
  bool registry_checked = false;  // by the reader, so that backends need not load libpq
  std::array<char, 8192> bytes;

  [[nodiscard]] bool append(const char* value) {
    const std::size_t room = bytes.size() - size;
    const std::size_t length = strlcpy(&bytes[size], value, room) + 1;
    size += length;
    return length < room;
  }

  [[nodiscard]] bool all_empty() const { return size == 3; }

  void assign(const Values& other) {
    size = other.size;
    registry_checked = other.registry_checked;
    std::copy_n(other.bytes.begin(), size, bytes.begin());
  }

  bool operator==(const Values& other) const {
    return size == other.size && std::memcmp(bytes.data(), other.bytes.data(), size) == 0;
  }
};

struct Published {
  static constexpr const char* kName = "worker config";

  std::uint64_t changes;        // zero until there are values
  std::uint64_t confirmations;  // also counts the times that they were found unchanged
  Millis launch_after;          // monotonic; until then a worker may be on its way
  Millis slot_free_by;          // monotonic; until then a worker may not have exited
  TimestampTz confirmed_at;
  Values values;
};

// The server's values, as this process last saw them.
constinit Values seen{};

// Asking again is pointless until this process reloads, or the published values change. These are
// its PgReloadTime and their count of changes when it last asked.
std::optional<std::pair<TimestampTz, std::uint64_t>> asked_about;

Result<> read_own_values(Values& own) {
  for (const char* name : {"idgen.registry", "idgen.datacenter", "idgen.worker_id"}) {
    IDGEN_TRY(check_server_setting(name));
  }
  if (!own.append(settings.registry) || !own.append(settings.datacenter) ||
      !own.append(settings.worker_id)) {
    return Error{ErrorCode::kBadSetting, "idgen.registry is longer than 8000 bytes.",
                 "Move its options to a service file."};
  }
  return {};
}

// The caller has the postmaster's values, unless a reload has been signalled since it started.
void publish(Published& published, const Values& own) {
  if (ConfigReloadPending == 0) {
    published.changes += published.values == own ? 0 : 1;
    published.values.assign(own);
    ++published.confirmations;
    published.confirmed_at = GetCurrentTimestamp();
    published.launch_after = 0;
  }
}

// False if no slot is free.
bool launch_reader() {
  BackgroundWorker reader = describe_worker("idgen settings reader", "idgen_settings_reader_main",
                                            0, BgWorkerStart_PostmasterStart);
  const bool launched = RegisterDynamicBackgroundWorker(&reader, nullptr);
  if (!launched) {
    Shared<Published>::with([](Published& published) { published.launch_after = 0; });
  }
  return launched;
}

// Without a reader, a new connection stands in for it, and older ones go on under the published
// values. If there are none yet, only a process that sees no setting at all may issue.
Result<> do_without_reader(const Values& own) {
  constexpr Error kNoReader{ErrorCode::kNoKeeperSlot,
                            "The configuration was reloaded, and no background worker could be "
                            "started to read the server's settings.",
                            "Use a new connection, which needs none. Check max_worker_processes."};
  // Background workers can ignore reloads, and parallel ones take their leader's settings.
  const bool never_reloaded =
      !IsUnderPostmaster || (MyBgworkerEntry == nullptr && PgReloadTime <= MyStartTimestamp);
  const bool known = Shared<Published>::with([&](Published& published) {
    if (never_reloaded && published.confirmed_at <= MyStartTimestamp) {
      publish(published, own);
    }
    seen.assign(published.changes > 0 ? published.values : own);
    return published.changes > 0;
  });
  if (seen != own) {
    alert(kNoReader);
  }
  return known || own.all_empty() ? Result<>{} : kNoReader;
}

// Brings `seen` up to date.
Result<> agree_on_values(const Values& own) {
  std::optional<std::uint64_t> confirmations;  // when we first asked
  bool out_of_time = false;
  for (Deadline deadline(kLongestWait);; out_of_time = !deadline.sleep()) {
    bool launch = false;
    const bool agreed = Shared<Published>::with([&](Published& published) {
      confirmations = confirmations.value_or(published.confirmations);
      const std::pair situation{PgReloadTime, published.changes};
      const bool answered = published.confirmations > confirmations || asked_about == situation;
      // Within a long statement, our own values may be the older ones.
      const bool behind = ConfigReloadPending != 0;
      if (published.changes > 0 && (published.values == own || answered || behind || out_of_time)) {
        asked_about = situation;
        seen.assign(published.values);
        return true;
      }
      launch = monotonic_ms() >= published.launch_after;
      published.launch_after = launch ? monotonic_ms() + kRelaunchAfter : published.launch_after;
      return false;
    });
    if (agreed) {
      return {};
    }
    if (out_of_time || (launch && !launch_reader())) {
      // A slot may come free, which is worth the wait only if the call would fail.
      if (const auto result = do_without_reader(own); result || out_of_time) {
        return result;
      }
    }
  }
}

Result<std::optional<std::int32_t>> parse_number(const char* name, const char* text) {
  if (*text == '\0') {
    return std::optional<std::int32_t>{};
  }
  char* end = nullptr;
  errno = 0;
  const int value = strtoint(text, &end, 10);
  if (errno != 0 || *end != '\0' || value < 0) {
    return Error{ErrorCode::kBadSetting,
                 psprintf("%s is \"%s\", which is not a number from 0 up.", name, text)};
  }
  return std::optional{value};
}

// With a wrong separator, or a slash in a URI's password, libpq takes the password for a part of
// some other value, which its errors would quote.
bool holds_secret(const PQconninfoOption& option, bool is_uri) {
  if (option.val == nullptr) {
    return false;
  }
  return *option.dispchar == '*' || strcasestr(option.val, "password=") != nullptr ||
         strcasestr(option.val, "pwd=") != nullptr ||
         (is_uri && std::strcmp(option.keyword, "dbname") == 0 &&
          std::strchr(option.val, '@') != nullptr);
}

Result<> check_connection_string(const char* text) {
  char* error = nullptr;
  PQconninfoOption* options = LIBPQ(PQconninfoParse)(text, &error);
  if (options == nullptr) {
    // libpq quotes the string, so its words are passed on only where no secret can be in them.
    const bool may_hold_secret = strcasestr(text, "pass") != nullptr ||
                                 strcasestr(text, "pwd") != nullptr ||
                                 std::strpbrk(text, "@%") != nullptr;
    const char* cause = error == nullptr || may_hold_secret ? "syntax error" : pchomp(error);
    LIBPQ(PQfreemem)(error);
    return Error{ErrorCode::kBadSetting,
                 psprintf("idgen.registry is not a valid connection string: %s.", cause)};
  }
  bool has_secret = false;
  for (const PQconninfoOption* option = options; option->keyword != nullptr; ++option) {
    has_secret |= holds_secret(*option, std::strstr(text, "://") != nullptr);
  }
  LIBPQ(PQconninfoFree)(options);
  if (has_secret) {
    return Error{ErrorCode::kBadSetting,
                 "idgen.registry contains a password, which any role could read.",
                 "Use a passfile, a service file or a client certificate instead."};
  }
  return {};
}

}  // namespace

Result<WorkerConfig> server_worker_config() {
  Values own;
  IDGEN_TRY(read_own_values(own));
  IDGEN_TRY(agree_on_values(own));
  const char* registry = server_registry();
  const char* datacenter = std::strchr(registry, '\0') + 1;
  const char* worker_id = std::strchr(datacenter, '\0') + 1;
  WorkerConfig config{*registry != '\0', {}};
  config.constraint.datacenter = IDGEN_TRY(parse_number("idgen.datacenter", datacenter));
  config.constraint.worker_id = IDGEN_TRY(parse_number("idgen.worker_id", worker_id));
  if (config.uses_registry && !seen.registry_checked) {
    IDGEN_TRY(check_connection_string(registry));
  }
  return config;
}

bool reader_may_hold_slot() {
  return monotonic_ms() < Shared<Published>::with([](auto& shared) { return shared.slot_free_by; });
}

const char* server_registry() { return seen.bytes.data(); }

Result<> check_constraint(const WorkerConstraint& constraint, const Layout& layout) {
  if (constraint.range_in(layout)) {
    return {};
  }
  const auto datacenter = WorkerConstraint{constraint.datacenter, std::nullopt}.range_in(layout);
  if (!datacenter) {
    return Error{
        ErrorCode::kBadSetting,
        psprintf("idgen.datacenter is %d, but the layout \"%s\" has %d datacenter bits.",
                 constraint.datacenter.value_or(0), layout_text(layout), layout.datacenter_bits)};
  }
  return Error{ErrorCode::kBadSetting,
               psprintf("idgen.worker_id is %d, but must lie between %d and %d.",
                        constraint.worker_id.value_or(0), datacenter->first,
                        datacenter->first + datacenter->count - 1)};
}

extern "C" PGDLLEXPORT void idgen_settings_reader_main(Datum /*argument*/) {
  pqsignal(SIGHUP, SignalHandlerForConfigReload);
  // PostgreSQL's own handler exits, which hangs if the signal comes while the process is exiting.
  pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
  BackgroundWorkerUnblockSignals();
  if (Values own; read_own_values(own)) {
    own.registry_checked = *settings.registry != '\0' && check_connection_string(settings.registry);
    Shared<Published>::with([&](Published& published) {
      publish(published, own);
      published.slot_free_by = monotonic_ms() + kLongestWait;
    });
  }
}

}  // namespace idgen::pg
