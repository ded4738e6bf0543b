#include "pg/runtime/settings.h"

#include <array>
#include <cstring>

#include "pg/base/compat.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {
namespace {

// A setting that only the server's configuration may set. Until the library loads it is a
// placeholder, which any client can set too.
struct ServerSetting {
  const char* name;
  GucSource placeholder_source = PGC_S_DEFAULT;
};

auto server_settings = std::to_array<ServerSetting>({{"idgen.registry"},
                                                     {"idgen.datacenter"},
                                                     {"idgen.worker_id"},
                                                     {"idgen.lease_ttl"},
                                                     {"idgen.synchronous_registry"}});

GucSource source_of(const ServerSetting& setting) {
  const config_generic* found = find_setting(setting.name);
  return found != nullptr ? found->reset_source : PGC_S_DEFAULT;
}

// The library can be loaded in the midst of a parallel query or index build. Without this flag
// PostgreSQL would then drop the placeholders' values, with only a warning.
constexpr int kFlags = GUC_ALLOW_IN_PARALLEL;

void define_duration(const char* name, const char* purpose, int* value, int least, int most,
                     GucContext context) {
  DefineCustomIntVariable(name, purpose, nullptr, value, *value, least, most, context,
                          kFlags | GUC_UNIT_MS, nullptr, nullptr, nullptr);
}

// Checked where it is used. PostgreSQL would replace an invalid value by the default, which means
// another worker number, and would copy a password into its complaint.
void define_text(const char* name, const char* purpose, char** value, int flags) {
  DefineCustomStringVariable(name, purpose, nullptr, value, "", PGC_SIGHUP, kFlags | flags, nullptr,
                             nullptr, nullptr);
}

}  // namespace

void define_settings() {
  for (ServerSetting& setting : server_settings) {
    setting.placeholder_source = source_of(setting);
  }
  define_duration("idgen.max_clock_wait", "Largest backward step of the clock that is waited out.",
                  &settings.max_clock_wait, 0, 60'000, PGC_USERSET);
  define_duration("idgen.checkpoint_window", "How far ahead the checkpoint is written.",
                  &settings.checkpoint_window, 10, kWidestWindowMs, PGC_SUSET);
  define_duration("idgen.lease_ttl",
                  "How long IDs flow without the registry; on a registry, its longest grant.",
                  &settings.lease_ttl, kShortestLeaseMs, kLongestLeaseMs, PGC_SIGHUP);
  define_duration("idgen.drift_warning", "Clock drift above which an alert is raised.",
                  &settings.drift_warning, 1, 3'600'000, PGC_SIGHUP);
  DefineCustomBoolVariable("idgen.synchronous_registry",
                           "Promises that this registry fails over only to a synchronous standby.",
                           nullptr, &settings.synchronous_registry, false, PGC_SIGHUP, kFlags,
                           nullptr, nullptr, nullptr);
  define_text("idgen.registry", "Connection string of the shared registry.", &settings.registry,
              GUC_SUPERUSER_ONLY);
  define_text("idgen.datacenter", "Confines claims to this datacenter's worker numbers.",
              &settings.datacenter, 0);
  define_text("idgen.worker_id", "Claims this worker number and no other.", &settings.worker_id, 0);
  MarkGUCPrefixReserved("idgen");
}

Result<> check_server_setting(const char* name) {
  for (const ServerSetting& setting : server_settings) {
    // A value that is given when the session starts replaces the configured one.
    if (std::strcmp(setting.name, name) == 0 && setting.placeholder_source > PGC_S_ARGV) {
      return Error{
          ErrorCode::kBadSetting,
          psprintf("%s was set for this session, but only the server's configuration may set it.",
                   name),
          "Remove it from the connection's options, ALTER ROLE and ALTER DATABASE, and connect "
          "again."};
    }
  }
  return {};
}

}  // namespace idgen::pg
