// Locks many relations while an application uses them in an order that is not known. Unlike LOCK,
// it takes any kind of relation or one that is gone, does not follow a view to its tables, and
// covers TOAST tables, which are vacuumed on their own.
//
// When a transaction holds the next relation and waits for one that is held here, only that one is
// given back. The rest go on keeping new transactions out, so those at work become ever fewer.
#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "pg/base/subtransaction.h"

extern "C" {
#include "utils/timeout.h"
}

namespace idgen::pg {
namespace {

// PostgreSQL looks for a deadlock once, a second into a wait, and fails the transaction that finds
// it. Looking this often makes that ours and not the application's, and has autovacuum yield at
// once.
constexpr int kDeadlockCheckMs = 2;

LOCKMODE mode_named(const char* name) {
  for (LOCKMODE mode = AccessShareLock; mode <= AccessExclusiveLock; ++mode) {
    if (std::strcmp(GetLockmodeName(DEFAULT_LOCKMETHOD, mode), name) == 0) {
      return mode;
    }
  }
  elog(ERROR, "unknown lock mode \"%s\"", name);
}

// Raises unless the caller owns it.
Oid toast_table_of(Oid relation) {
  HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relation));
  if (row == nullptr) {
    return InvalidOid;
  }
  const auto* form = reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
  if (!has_privs_of_role(GetUserId(), form->relowner)) {
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, NameStr(form->relname));
  }
  return form->reltoastrelid;
}

// Returns 0, or the SQLSTATE of a timeout or a deadlock.
int await_lock(Oid relation, LOCKMODE mode, TimestampTz deadline) {
  static const TimeoutId timer = RegisterTimeout(USER_TIMEOUT, CheckDeadLockAlert);
  const TimestampTz now = GetCurrentTimestamp();
  const int level = NewGUCNestLevel();
  set_config_option("lock_timeout",
                    psprintf("%ld", TimestampDifferenceMilliseconds(now, deadline) + 1), PGC_SUSET,
                    PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
  // Each check would write a line.
  set_config_option("log_lock_waits", "off", PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
                    false);

  ErrorData* error = in_subtransaction(OnSuccess::kCommit, [&] {
    enable_timeout_every(timer, TimestampTzPlusMilliseconds(now, kDeadlockCheckMs),
                         kDeadlockCheckMs);
    LockRelationOid(relation, mode);
  });
  disable_timeout(timer, false);
  AtEOXact_GUC(true, level);
  if (error != nullptr && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE &&
      error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED) {
    ReThrowError(error);
  }
  return error != nullptr ? error->sqlerrcode : 0;
}

bool is_on(const LockInstanceData& lock, Oid relation) {
  return lock.locktag.locktag_type == LOCKTAG_RELATION &&
         lock.locktag.locktag_field1 == MyDatabaseId && lock.locktag.locktag_field2 == relation;
}

// Those of the held relations for which a holder of the wanted one waits.
List* in_the_way(Oid wanted, const List* held) {
  const LockData* status = GetLockStatusData();
  const std::span locks(status->locks, status->nelements);
  List* awaited = NIL;
  for (const LockInstanceData& waiter : locks) {
    const Oid relation = waiter.locktag.locktag_field2;
    if (waiter.waitLockMode != NoLock && is_on(waiter, relation) &&
        list_member_oid(held, relation) &&
        std::ranges::any_of(locks, [&](const LockInstanceData& lock) {
          return lock.pid == waiter.pid && lock.holdMask != 0 && is_on(lock, wanted);
        })) {
      awaited = list_append_unique_oid(awaited, relation);
    }
  }
  return awaited;
}

Datum array_of(const List* relations) {
  ArrayBuildState* array = initArrayResult(OIDOID, CurrentMemoryContext, false);
  for (int i = 0; i < list_length(relations); ++i) {
    accumArrayResult(array, ObjectIdGetDatum(list_nth_oid(relations, i)), false, OIDOID,
                     CurrentMemoryContext);
  }
  return makeArrayResult(array, CurrentMemoryContext);
}

}  // namespace

// _try_locks(rels regclass[], mode text, deadline timestamptz). Returns null if it has them all.
// Else it returns an order for another attempt, with the one that failed first, and the caller must
// roll back.
IDGEN_SQL_FUNCTION(idgen_try_locks) {
  const LOCKMODE mode = mode_named(text_to_cstring(PG_GETARG_TEXT_PP(1)));
  const TimestampTz deadline = PG_GETARG_TIMESTAMPTZ(2);
  Datum* given = nullptr;
  int count = 0;
  deconstruct_array(PG_GETARG_ARRAYTYPE_P(0), REGCLASSOID, sizeof(Oid), true, TYPALIGN_INT, &given,
                    nullptr, &count);
  List* pending = NIL;
  for (const Datum relation : std::span(given, count)) {
    pending = lappend_oid(pending, DatumGetObjectId(relation));
    if (const Oid toast = toast_table_of(DatumGetObjectId(relation))) {
      pending = lappend_oid(pending, toast);
    }
  }

  // Only its owner can give a lock back, and a subtransaction passes its locks to this one.
  ResourceOwner caller = std::exchange(CurrentResourceOwner, CurTransactionResourceOwner);
  List* held = NIL;
  while (pending != NIL) {
    const Oid next = linitial_oid(pending);
    const int failure =
        ConditionalLockRelationOid(next, mode) ? 0 : await_lock(next, mode, deadline);
    pending = list_delete_first(pending);
    if (failure == 0) {
      held = lappend_oid(held, next);
      continue;
    }
    if (failure == ERRCODE_LOCK_NOT_AVAILABLE || held == NIL || GetCurrentTimestamp() >= deadline) {
      CurrentResourceOwner = caller;
      return array_of(lcons_oid(next, list_concat(held, pending)));
    }
    // If the circle is longer, as through a row lock, all are given back.
    List* yielded = in_the_way(next, held);
    yielded = yielded != NIL ? yielded : list_copy(held);
    for (int i = 0; i < list_length(yielded); ++i) {
      UnlockRelationOid(list_nth_oid(yielded, i), mode);
      held = list_delete_oid(held, list_nth_oid(yielded, i));
    }
    pending = lcons_oid(next, list_concat(yielded, pending));
  }
  CurrentResourceOwner = caller;
  PG_RETURN_NULL();
}

}  // namespace idgen::pg
