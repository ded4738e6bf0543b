#include "pg/base/error.h"

#include "pg/base/postgres_api.h"

void idgen::assertion_failed(const char* condition, const char* file, int line) {
  elog(ERROR, "assertion of idgen failed at %s:%d: %s", file, line, condition);
}

namespace idgen::pg {

void raise_error(const Error& error) {
  const ErrorKind& kind = kind_of(error.code);
  const char* code = kind.sqlstate;
  ereport(ERROR, errcode(MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4])),
          errmsg("%s", kind.message), errdetail("%s", error.detail),
          errhint("%s", error.hint != nullptr ? error.hint : kind.hint));
}

}  // namespace idgen::pg
