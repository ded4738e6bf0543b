#include "pg/runtime/settings.h"

#include <array>
#include <cstring>

#include "core/registry/rules.h"
#include "pg/base/compat.h"
#include "pg/base/postgres_api.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

constexpr std::array kServerOnly{"idgen.registry", "idgen.datacenter", "idgen.worker_id",
                                 "idgen.lease_ttl", "idgen.synchronous_registry"};

std::array<bool, kServerOnly.size()> overridden{};

// Until the library loads, the settings are placeholders that any client can set. A value given
// when the session starts replaces the configured one, which is then gone from this process.
void note_overridden_placeholders() {
  for (const config_generic* setting : all_settings()) {
    if ((setting->flags & GUC_CUSTOM_PLACEHOLDER) == 0 || setting->reset_source <= PGC_S_ARGV) {
      continue;
    }
    for (std::size_t i = 0; i < kServerOnly.size(); ++i) {
      overridden[i] |= pg_strcasecmp(setting->name, kServerOnly[i]) == 0;
    }
  }
}

void define_duration(const char* name, const char* purpose, int* value, int least, int most,
                     GucContext context) {
  DefineCustomIntVariable(name, purpose, nullptr, value, *value, least, most, context, GUC_UNIT_MS,
                          nullptr, nullptr, nullptr);
}

// Checked where it is used. PostgreSQL would replace an invalid value by the default, which means
// another identity, and would copy a password into its complaint.
void define_identity(const char* name, const char* purpose, char** value, int flags) {
  DefineCustomStringVariable(name, purpose, nullptr, value, "", PGC_SIGHUP, flags, nullptr, nullptr,
                             nullptr);
}

std::optional<Error> read_number(const char* name, const char* text,
                                 std::optional<std::int32_t>& number) {
  number.reset();
  if (*text == '\0') {
    return std::nullopt;
  }
  char* end = nullptr;
  errno = 0;
  const int value = strtoint(text, &end, 10);
  if (errno != 0 || *end != '\0' || value < 0) {
    return Error{ErrorCode::kBadSetting,
                 psprintf("%s is \"%s\", which is not a number from 0 up.", name, text)};
  }
  number = value;
  return std::nullopt;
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

std::optional<Error> connection_string_problem(const char* text) {
  char* error = nullptr;
  PQconninfoOption* options = PQconninfoParse(text, &error);
  if (options == nullptr) {
    // libpq quotes the string, so its words are passed on only where no secret can be in them.
    const bool may_hold_secret = strcasestr(text, "pass") != nullptr ||
                                 strcasestr(text, "pwd") != nullptr ||
                                 std::strpbrk(text, "@%") != nullptr;
    const char* cause = error == nullptr || may_hold_secret ? "syntax error" : pchomp(error);
    PQfreemem(error);
    return Error{ErrorCode::kBadSetting,
                 psprintf("idgen.registry is not a valid connection string: %s.", cause)};
  }
  bool has_secret = false;
  for (const PQconninfoOption* option = options; option->keyword != nullptr; ++option) {
    has_secret |= holds_secret(*option, std::strstr(text, "://") != nullptr);
  }
  PQconninfoFree(options);
  if (has_secret) {
    return Error{ErrorCode::kBadSetting,
                 "idgen.registry contains a password, which any role could read.",
                 "Use a passfile, a service file or a client certificate instead."};
  }
  return std::nullopt;
}

}  // namespace

void define_settings() {
  note_overridden_placeholders();
  define_duration("idgen.max_clock_wait", "Largest backward step of the clock that is waited out.",
                  &settings.max_clock_wait, 0, 60'000, PGC_USERSET);
  define_duration("idgen.checkpoint_window", "How far ahead the checkpoint is written.",
                  &settings.checkpoint_window, 10, 60'000, PGC_SUSET);
  define_duration("idgen.lease_ttl",
                  "How long IDs flow without the registry; on a registry, its longest grant.",
                  &settings.lease_ttl, kShortestLeaseMs, kLongestLeaseMs, PGC_SIGHUP);
  define_duration("idgen.drift_warning", "Clock drift above which an alert is raised.",
                  &settings.drift_warning, 1, 3'600'000, PGC_SIGHUP);
  DefineCustomBoolVariable("idgen.synchronous_registry",
                           "Promises that this registry fails over only to a synchronous standby.",
                           nullptr, &settings.synchronous_registry, false, PGC_SIGHUP, 0, nullptr,
                           nullptr, nullptr);
  define_identity("idgen.registry", "Connection string of the shared registry.", &settings.registry,
                  GUC_SUPERUSER_ONLY);
  define_identity("idgen.datacenter", "Confines claims to this datacenter's worker numbers.",
                  &settings.datacenter, 0);
  define_identity("idgen.worker_id", "Claims this worker number and no other.", &settings.worker_id,
                  0);
  MarkGUCPrefixReserved("idgen");
}

std::optional<Error> override_of(const char* name) {
  for (std::size_t i = 0; i < kServerOnly.size(); ++i) {
    if (overridden[i] && std::strcmp(kServerOnly[i], name) == 0) {
      return Error{
          ErrorCode::kBadSetting,
          psprintf("%s was set for this session, but only the server's configuration may set it.",
                   name),
          "Remove it from the connection's options, ALTER ROLE and ALTER DATABASE, and connect "
          "again."};
    }
  }
  return std::nullopt;
}

std::optional<Error> read_configured_identity(WorkerConfig& identity) {
  for (const char* name : {"idgen.registry", "idgen.datacenter", "idgen.worker_id"}) {
    if (auto problem = override_of(name)) {
      return problem;
    }
  }
  WorkerConstraint& constraint = identity.constraint;
  if (auto problem = read_number("idgen.datacenter", settings.datacenter, constraint.datacenter)) {
    return problem;
  }
  if (auto problem = read_number("idgen.worker_id", settings.worker_id, constraint.worker_id)) {
    return problem;
  }
  identity.uses_registry = *settings.registry != '\0';
  return identity.uses_registry ? connection_string_problem(settings.registry) : std::nullopt;
}

std::optional<Error> placement_problem(const WorkerConstraint& constraint, const Layout& layout) {
  if (constraint.range_in(layout)) {
    return std::nullopt;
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

ClockPolicy clock_policy(const WorkerConfig& identity) {
  // A grant begins by the registry's clock.
  return {.max_clock_wait = settings.max_clock_wait,
          .lead = settings.checkpoint_window + (identity.uses_registry ? kMaxClockOffset : 0)};
}

}  // namespace idgen::pg
