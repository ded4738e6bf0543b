#include "pg/problem.h"

#include "pg/postgres_api.h"

namespace idgen::pg {

void raise_problem(const Problem& problem) {
  const RefusalKind& kind = kind_of(problem.refusal);
  const char* code = kind.sqlstate;
  ereport(ERROR, errcode(MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4])),
          errmsg("%s", kind.message), errdetail("%s", problem.detail),
          errhint("%s", problem.hint != nullptr ? problem.hint : kind.hint));
}

}  // namespace idgen::pg
