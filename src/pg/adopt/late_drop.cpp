// nextval() looks up a sequence's OID first and locks it second. If the sequence is dropped in
// between, the call fails with an internal error that explains nothing.
//
// So a sequence for which sessions wait outlives the commit, and a background worker drops it. The
// worker joins the lock's queue before the transaction gives up any lock. Calls ahead of it find
// the sequence exhausted. Later ones queue behind the worker, so a new transaction cannot insert a
// row and then get an old key from lastval().
#include "pg/adopt/late_drop.h"

#include <cstring>

#include "pg/base/locks.h"
#include "pg/base/nodes.h"

extern "C" {
#include "catalog/dependency.h"
#include "storage/procsignal.h"
#include "utils/resowner.h"
}

namespace idgen::pg {
namespace {

struct Drop {
  Oid database;
  Oid sequence;
  TransactionId asked_by;  // may be a subtransaction, and be rolled back
  BackgroundWorkerHandle* worker;
};

// Those of this transaction. The resource owner is a child of the transaction's, so it is released
// after the changes to the catalogs have been announced, and before the locks are.
List* drops = NIL;
ResourceOwner owner = nullptr;

// False if it has exited, or takes too long.
bool waits_for_lock(BackgroundWorkerHandle* worker, LOCKMODE mode) {
  Deadline deadline(kLockWait);
  pid_t pid = 0;
  while (GetBackgroundWorkerPid(worker, &pid) != BGWH_STOPPED && deadline.sleep(100'000)) {
    const volatile PGPROC* process = BackendPidGetProc(pid);
    if (process != nullptr && process->waitLock != nullptr && process->waitLockMode == mode) {
      return true;
    }
  }
  return false;
}

// If a session waits for the sequence, starts a worker and holds it back.
bool leave_to_worker(Drop& drop) {
  LOCKTAG tag;
  SET_LOCKTAG_RELATION(tag, drop.database, drop.sequence);
  if (!LockHasWaiters(&tag, AccessExclusiveLock, false)) {
    return false;
  }
  ResourceOwner caller = std::exchange(CurrentResourceOwner, owner);
  AdvisoryLock::of_drop(drop.sequence).take_in_turn();
  CurrentResourceOwner = caller;
  BackgroundWorker worker =
      describe_worker("idgen sequence dropper", "idgen_sequence_dropper_main",
                      BGWORKER_BACKEND_DATABASE_CONNECTION, BgWorkerStart_RecoveryFinished);
  std::memcpy(worker.bgw_extra, &drop, sizeof drop);
  return RegisterDynamicBackgroundWorker(&worker, &drop.worker) &&
         waits_for_lock(drop.worker, ExclusiveLock);
}

void before_commit(XactEvent event, void* /*argument*/) {
  if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE) {
    return;
  }
  for (Drop* drop : items<Drop>(drops)) {
    if (TransactionIdIsCurrentTransactionId(drop->asked_by) &&
        (event == XACT_EVENT_PRE_PREPARE || !leave_to_worker(*drop))) {
      drop->worker = nullptr;
      drop_sequence(drop->sequence);
    }
  }
}

// A session that idles in a transaction would still find the old OID under the sequence's name.
void refresh_open_transactions() {
  int count = 0;
  const auto* open = GetCurrentVirtualXIDs(InvalidTransactionId, false, false, 0, &count);
  for (const VirtualTransactionId& transaction : std::span(open, count)) {
    if (const PGPROC* process = process_of(transaction)) {
      SendProcSignal(process->pid, PROCSIG_CATCHUP_INTERRUPT, -1);
    }
  }
}

// The transaction has ended, so this must raise no error.
void on_release(ResourceReleasePhase phase, bool is_commit, bool /*is_top*/, void* /*argument*/) {
  if (phase != RESOURCE_RELEASE_LOCKS || CurrentResourceOwner != owner) {
    return;
  }
  if (is_commit) {
    refresh_open_transactions();
    for (const Drop* drop : items<Drop>(drops)) {
      if (drop->worker != nullptr) {
        AdvisoryLock::of_drop(drop->sequence).release();
        waits_for_lock(drop->worker, AccessExclusiveLock);
      }
    }
  }
  drops = NIL;
  owner = nullptr;
}

}  // namespace

void drop_sequence(Oid sequence) {
  if (get_rel_relkind(sequence) == RELKIND_SEQUENCE) {
    const ObjectAddress address{RelationRelationId, sequence, 0};
    PushActiveSnapshot(GetTransactionSnapshot());
    performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    PopActiveSnapshot();
  }
}

void drop_sequence_late(Oid sequence) {
  static bool is_registered = false;
  if (!std::exchange(is_registered, true)) {
    RegisterXactCallback(before_commit, nullptr);
    RegisterResourceReleaseCallback(on_release, nullptr);
  }
  if (owner == nullptr) {
    owner = ResourceOwnerCreate(TopTransactionResourceOwner, "idgen drops");
  }
  MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
  drops = lappend(drops, new (palloc(sizeof(Drop)))
                             Drop{MyDatabaseId, sequence, GetCurrentTransactionId(), nullptr});
  MemoryContextSwitchTo(caller);
}

extern "C" PGDLLEXPORT void idgen_sequence_dropper_main(Datum /*argument*/) {
  Drop drop{};
  std::memcpy(&drop, MyBgworkerEntry->bgw_extra, sizeof drop);
  BackgroundWorkerUnblockSignals();
  BackgroundWorkerInitializeConnectionByOid(drop.database, InvalidOid, 0);
  SetConfigOption("lock_timeout", "0", PGC_SUSET, PGC_S_OVERRIDE);
  StartTransactionCommand();
  AdvisoryLock::of_drop(drop.sequence).take_in_turn();
  if (TransactionIdDidCommit(drop.asked_by)) {
    LockRelationOid(drop.sequence, AccessExclusiveLock);
    drop_sequence(drop.sequence);
  }
  CommitTransactionCommand();
}

}  // namespace idgen::pg
