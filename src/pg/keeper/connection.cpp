#include "pg/keeper/connection.h"

#include <algorithm>
#include <cstring>

#include "pg/base/clock.h"
#include "pg/base/libpq.h"

namespace idgen::pg {
namespace {

// A copy of the value in force, wherever libpq found it. Empty if there is none.
char* option_value(const PQconninfoOption* option, const char* keyword) {
  for (; option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr && std::strcmp(option->keyword, keyword) == 0) {
      return pstrdup(option->val);
    }
  }
  return pstrdup("");
}

// An empty item stands for libpq's default, and matches whatever that is.
bool begins_with_item(const char* list, const char* item) {
  const std::size_t length = std::strcspn(list, ",");
  return length == 0 ||
         (item != nullptr && std::strlen(item) == length && std::strncmp(list, item, length) == 0);
}

char* rotated(char* list) {
  const char* comma = std::strchr(list, ',');
  return comma == nullptr ? list
                          : psprintf("%s,%.*s", comma + 1, static_cast<int>(comma - list), list);
}

}  // namespace

bool HostOrder::put_last(PGconn* connection) {
  PQconninfoOption* options = LIBPQ(PQconninfo)(connection);
  std::array lists{option_value(options, "host"), option_value(options, "hostaddr"),
                   option_value(options, "port")};
  LIBPQ(PQconninfoFree)(options);

  const char* names = *lists[0] != '\0' ? lists[0] : lists[1];
  auto left = std::count(names, names + std::strlen(names), ',');
  for (; left >= 0; --left) {
    const bool found =
        begins_with_item(*lists[0] != '\0' ? lists[0] : lists[1], LIBPQ(PQhost)(connection)) &&
        begins_with_item(lists[2], LIBPQ(PQport)(connection));
    std::ranges::transform(lists, lists.begin(), rotated);
    if (found) {
      break;
    }
  }
  reset();
  std::ranges::transform(lists, lists_.begin(), [](const char* list) {
    return std::strchr(list, ',') != nullptr ? MemoryContextStrdup(TopMemoryContext, list)
                                             : nullptr;
  });
  return left > 0;
}

void HostOrder::reset() {
  for (char* list : lists_) {
    if (list != nullptr) {
      pfree(list);
    }
  }
  lists_ = {};
}

bool RegistryConnection::open(const char* connection_string, const HostOrder& order,
                              Millis timeout) {
  // Later entries win over earlier ones, and dbname expands to the whole string.
  const auto keywords =
      std::to_array<const char*>({"fallback_application_name", "target_session_attrs", "dbname",
                                  "host", "hostaddr", "port", nullptr});
  const auto values =
      std::to_array<const char*>({"idgen keeper", "read-write", connection_string, order.hosts(),
                                  order.addresses(), order.ports(), nullptr});
  timeout_ = timeout;
  ends_at_ = monotonic_ms() + timeout;
  connection_ = LIBPQ(PQconnectStartParams)(keywords.data(), values.data(), 1);
  if (LIBPQ(PQstatus)(connection_) == CONNECTION_BAD) {
    return fail(LIBPQ(PQerrorMessage)(connection_));
  }
  LIBPQ(PQsetNoticeReceiver)(connection_, note_warning, this);
  for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;
       state = LIBPQ(PQconnectPoll)(connection_)) {
    if (state == PGRES_POLLING_FAILED) {
      return fail(LIBPQ(PQerrorMessage)(connection_));
    }
    if (!await(state == PGRES_POLLING_READING ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE)) {
      return false;
    }
  }
  return LIBPQ(PQsetnonblocking)(connection_, 1) == 0 || fail(LIBPQ(PQerrorMessage)(connection_));
}

const PGresult* RegistryConnection::run(const char* sql,
                                        std::initializer_list<const char*> parameters,
                                        Millis timeout) {
  timeout_ = timeout;
  ends_at_ = monotonic_ms() + timeout;
  if (LIBPQ(PQsendQueryParams)(connection_, sql, static_cast<int>(parameters.size()), nullptr,
                               parameters.begin(), nullptr, nullptr, 0) == 0) {
    fail(LIBPQ(PQerrorMessage)(connection_));
    return nullptr;
  }
  // The rows come before the commit, which can still fail or warn: read to the very end.
  while (await_result()) {
    PGresult* result = LIBPQ(PQgetResult)(connection_);
    if (result == nullptr) {
      break;
    }
    LIBPQ(PQclear)(result_);
    result_ = result;
    if (LIBPQ(PQresultStatus)(result) != PGRES_TUPLES_OK) {
      const char* message = LIBPQ(PQresultErrorField)(result, PG_DIAG_MESSAGE_PRIMARY);
      refused_ = message != nullptr;
      fail(refused_ ? message : LIBPQ(PQerrorMessage)(connection_));
    }
  }
  return error_ == nullptr ? result_ : nullptr;
}

void RegistryConnection::reorder_after_failure(HostOrder& order) const {
  // libpq also stops short of later hosts when one hangs up, or turns the login down.
  const bool left_hosts_untried = order.put_last(connection_);
  if (!left_hosts_untried && !timed_out_ && LIBPQ(PQstatus)(connection_) != CONNECTION_OK) {
    order.reset();  // a service file may name other hosts by now
  }
}

void RegistryConnection::close() {
  LIBPQ(PQclear)(result_);
  LIBPQ(PQfinish)(connection_);
}

bool RegistryConnection::await(int events) {
  for (;;) {
    const Millis left = ends_at_ - monotonic_ms();
    if (left <= 0) {
      timed_out_ = true;
      return fail(psprintf("no answer from %s, port %s, within %d ms", LIBPQ(PQhost)(connection_),
                           LIBPQ(PQport)(connection_), static_cast<int>(timeout_)));
    }
    if (interruptible_ && ShutdownRequestPending != 0) {
      return fail("the keeper was told to stop");
    }
    const int ready =
        WaitLatchOrSocket(MyLatch, events | WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                          LIBPQ(PQsocket)(connection_), left, PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    if ((ready & events) != 0) {
      return true;
    }
  }
}

bool RegistryConnection::await_result() {
  for (;;) {
    const int unsent = LIBPQ(PQflush)(connection_);
    if (unsent == 0 && LIBPQ(PQisBusy)(connection_) == 0) {
      return true;
    }
    if (unsent >= 0 && !await(WL_SOCKET_READABLE | (unsent > 0 ? WL_SOCKET_WRITEABLE : 0))) {
      return false;
    }
    if (unsent < 0 || LIBPQ(PQconsumeInput)(connection_) == 0) {
      return fail(LIBPQ(PQerrorMessage)(connection_));
    }
  }
}

// Keeps the first error, on one line.
bool RegistryConnection::fail(const char* message) {
  if (error_ == nullptr) {
    char* line = pchomp(message);
    std::replace_if(
        line, line + std::strlen(line), [](char byte) { return byte == '\n' || byte == '\t'; },
        ' ');
    error_ = line;
  }
  return false;
}

// A commit that is cancelled while it waits for a synchronous standby succeeds, with a warning.
// That has no SQLSTATE of its own and its text is translated, so it is known by its source file.
void RegistryConnection::note_warning(void* self, const PGresult* notice) {
  const char* severity = LIBPQ(PQresultErrorField)(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
  const char* file = LIBPQ(PQresultErrorField)(notice, PG_DIAG_SOURCE_FILE);
  if ((severity == nullptr || std::strcmp(severity, "WARNING") == 0) &&
      (file == nullptr || std::strcmp(file, "syncrep.c") == 0)) {
    static_cast<RegistryConnection*>(self)->fail(LIBPQ(PQresultErrorMessage)(notice));
  }
}

}  // namespace idgen::pg
