#include "pg/keeper/hosts.h"

#include <algorithm>
#include <cstring>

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
  PQconninfoOption* options = PQconninfo(connection);
  std::array lists{option_value(options, "host"), option_value(options, "hostaddr"),
                   option_value(options, "port")};
  PQconninfoFree(options);

  const char* names = *lists[0] != '\0' ? lists[0] : lists[1];
  auto left = std::count(names, names + std::strlen(names), ',');
  for (; left >= 0; --left) {
    const bool found =
        begins_with_item(*lists[0] != '\0' ? lists[0] : lists[1], PQhost(connection)) &&
        begins_with_item(lists[2], PQport(connection));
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

}  // namespace idgen::pg
