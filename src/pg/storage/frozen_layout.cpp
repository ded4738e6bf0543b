#include "pg/storage/frozen_layout.h"

#include <algorithm>
#include <array>

#include "core/id/range.h"
#include "core/layout/frozen_layout.h"
#include "pg/base/clock.h"
#include "pg/base/compat.h"
#include "pg/storage/sequence_page.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_errors.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

FullTransactionId other_layout_replaced_in{};

constexpr Error kLocked{ErrorCode::kBusy, "The layout is locked, or is being changed."};

// The pair is idgen.seal_epoch and idgen.seal_shape.
std::optional<Layout> layout_in(const SequencePair& sequences) {
  return unpack_layout(
      {SequencePage(sequences.first).read(), SequencePage(sequences.second).read()});
}

// No dump or subscription copies the frozen layout, so these are all that a copy has to show.
bool shows_signs_of_use(const Relations& found) {
  const auto checkpoints =
      SequencePair::open(found.checkpoint, found.spare_checkpoint, AccessShareLock);
  Relation lease = table_open(found.lease, AccessShareLock);
  const bool used = SequencePage(checkpoints.first).read() > 1 ||
                    SequencePage(checkpoints.second).read() > 1 || has_rows(lease);
  table_close(lease, AccessShareLock);
  checkpoints.close();
  return used;
}

void check_freezable(Relation table, const LayoutFacts& facts, const Layout& layout) {
  // A rollback would bring back the old row, beside an ID of the new layout.
  const SubTransactionId replaced = storage_replaced_in(table);
  if (facts.row && replaced != InvalidSubTransactionId && replaced != table->rd_createSubid &&
      FullTransactionIdEquals(other_layout_replaced_in, GetTopFullTransactionId())) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot issue the first ID in the transaction that replaces another layout"),
            errhint("Commit idgen.configure() first."));
  }
  if (facts.named) {
    check_new_layout(layout);
  }
}

Result<> write_frozen_layout(const Relations& found, const SequencePair& sequences,
                             const Layout& layout) {
  Relation table = IDGEN_TRY(try_open(found.stored_layout, RowShareLock));  // keeps a change out
  const auto facts = read_stored_facts(table);
  const auto stored = resolved_layout(facts);
  if (stored && *stored == layout) {
    check_freezable(table, *facts, layout);
    const PackedLayout packed = pack_layout(layout);
    SequencePage(sequences.first).set(packed.epoch);
    SequencePage::flush(SequencePage(sequences.second).set(packed.shape));
    IDGEN_ASSERT(layout_in(sequences) == layout);
  } else {
    forget_database_layout();
  }
  table_close(table, RowShareLock);
  return IDGEN_TRY(stored) == layout ? Result<>{} : kLocked;
}

Error mismatch(const Layout& frozen, const Layout& layout) {
  // The caller may have read the layout just before another session changed and froze it.
  forget_database_layout();
  if (const auto current = try_database_layout(); current && *current != layout) {
    return kLocked;
  }
  const char* text = layout_text(frozen);
  return {ErrorCode::kStateDamaged,
          psprintf("IDs were issued under the layout \"%s\", but the database now has \"%s\".",
                   text, layout_text(layout)),
          psprintf("Run SELECT idgen.configure('%s').", text)};
}

Result<> compare_with_frozen(const Relations& found, const Layout& layout, bool freeze) {
  const auto sequences = IDGEN_TRY(SequencePair::try_open(
      found.frozen_epoch, found.frozen_shape, freeze ? RowExclusiveLock : AccessShareLock));
  Result<> result = sequences.check_logged();
  if (const auto frozen = result ? layout_in(sequences) : std::nullopt) {
    result = frozen == layout ? Result<>{} : mismatch(*frozen, layout);
  } else if (result && freeze) {
    result = write_frozen_layout(found, sequences, layout);
  }
  sequences.close();
  return result;
}

// The row stays whether or not this transaction commits, so its invalidation cannot wait for the
// commit, as PostgreSQL's own do. A commit sends them with these two calls. A needless one is
// harmless, and a crash that loses this one also ends every backend that has the old layout cached.
void announce_at_once(Relation table) {
  SharedInvalidationMessage message{};
  message.rc = {.id = SHAREDINVALRELCACHE_ID, .dbId = MyDatabaseId, .relId = table->rd_id};
  if (XLogStandbyInfoActive()) {
    LogStandbyInvalidations(1, &message, false);
  }
  SendSharedInvalidMessages(&message, 1);
}

// Whether the table has a row that no rollback can take away without the table itself.
bool has_lasting_row(Relation table) {
  bool found = false;
  for_each_row(table, [&](HeapTuple row) {
    found |= table->rd_createSubid == GetCurrentSubTransactionId() ||
             !TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data));
  });
  return found;
}

// Gives the frozen layout a row that outlives this transaction, if that needs no wait. Dumps then
// name even the default, and the comment of a restored dump does not decide.
void ensure_layout_row(const Relations& found, const Layout& layout) {
  if (Relation table = XactReadOnly
                           ? nullptr
                           : try_open(found.stored_layout, RowExclusiveLock).value_or(nullptr)) {
    if (!has_lasting_row(table) && check_no_index(table) && read_stored_facts(table)) {
      append_durably(table, layout_row(table, layout));
      announce_at_once(table);
    }
    table_close(table, RowExclusiveLock);
  }
}

// Plans under a lock that stops nobody. Only if a row is to be added does it plan again, under the
// lock that keeps other changes and a first ID out.
Result<> keep_or_add_row(const Relations& found, const Layout& layout,
                         const std::optional<Layout>& in_use) {
  for (const LOCKMODE mode : {AccessShareLock, kLayoutChangeLock}) {
    Relation table = IDGEN_TRY(try_open(found.stored_layout, mode));
    const LayoutFacts facts = read_layout_facts(found, table, in_use);
    const bool may_set = may_execute(
        find_function("configure", {TupleDescAttr(RelationGetDescr(table), 0)->atttypid}));
    const LayoutPlan plan = plan_layout_change(
        facts, {may_set ? LayoutChange::kRequireOrSet : LayoutChange::kRequire, layout});
    if (plan.action == LayoutPlan::kAddRow && mode == kLayoutChangeLock) {
      value_or_raise(check_no_index(table));
      check_new_layout(layout);
      append_durably(table, layout_row(table, layout));
      announce_at_once(table);
      write_layout_comment(layout);
    }
    table_close(table, mode);
    if (plan.action == LayoutPlan::kKeep) {
      break;
    }
    if (plan.action != LayoutPlan::kAddRow) {
      return plan.action == LayoutPlan::kRefuse ? other_layout_error(plan.layout, layout)
                                                : resolved_layout(facts).error();
    }
    PreventCommandIfReadOnly("next_snowflake()");
  }
  return {};
}

}  // namespace

std::optional<Layout> read_frozen_layout(const Relations& relations) {
  const auto sequences =
      SequencePair::open(relations.frozen_epoch, relations.frozen_shape, AccessShareLock);
  const auto frozen = layout_in(sequences);
  sequences.close();
  return frozen;
}

LayoutFacts read_layout_facts(const Relations& relations, Relation table,
                              const std::optional<Layout>& in_use) {
  LayoutFacts facts = value_or_raise(read_stored_facts(table));
  const auto frozen = read_frozen_layout(relations);
  facts.frozen = frozen ? frozen : in_use;
  facts.used = facts.frozen || shows_signs_of_use(relations);
  return facts;
}

void note_layout_replaced() { other_layout_replaced_in = GetTopFullTransactionId(); }

void check_new_layout(const Layout& layout) {
  check_can_generate(layout);
  warn_if_miscopied(layout);
  const UnixMs now = wall_ms();
  if (const auto alive = check_layout_life(layout, now); !alive) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("%s", now < layout.epoch ? "layout has not begun" : "layout has run out"),
            errdetail("%s", alive.error().detail), errhint("Change its epoch, tick or time_bits."));
  }
  if (now < first_timed_ms(layout)) {
    const UnixMs latest_epoch = now - first_timed_tick(layout) * layout.tick_ms;
    const bool epoch_helps = first_timed_tick(layout) < layout.ticks() && latest_epoch >= 0;
    ereport(
        ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
        errmsg("layout's IDs would be too small to tell from the keys of a sequence"),
        errdetail("A key below 2^31, or in the layout's first hour, is given no time."),
        errhint("%s", epoch_helps ? psprintf("Choose an epoch before %s.", time_text(latest_epoch))
                                  : "Give the layout more bits."));
  }
  if (ends_within_a_year(layout, now)) {
    ereport(WARNING, errmsg("layout runs out at %s", time_text(layout.end())));
  }
}

Result<> check_frozen_layout(const Relations& relations, const Layout& layout) {
  return compare_with_frozen(relations, layout, false);
}

Result<> freeze_layout(const Relations& relations, const Layout& layout) {
  IDGEN_TRY(compare_with_frozen(relations, layout, true));
  ensure_layout_row(relations, layout);
  return {};
}

Result<> require_layout(const Relations& relations, const Layout& layout,
                        const std::optional<Layout>& in_use) {
  forget_database_layout();
  // While these are open, read_layout_facts() has no lock to wait for.
  std::array<Relation, 5> opened{};
  std::ranges::transform(
      std::array{relations.frozen_epoch, relations.frozen_shape, relations.checkpoint,
                 relations.spare_checkpoint, relations.lease},
      opened.begin(), [](Oid oid) { return try_open(oid, AccessShareLock).value_or(nullptr); });
  const auto result = std::ranges::count(opened, nullptr) == 0
                          ? keep_or_add_row(relations, layout, in_use)
                          : kLocked;
  for (Relation relation : opened) {
    if (relation != nullptr) {
      relation_close(relation, AccessShareLock);
    }
  }
  return result;
}

Error other_layout_error(const Layout& own, const Layout& wanted) {
  return {ErrorCode::kLayoutMismatch,
          psprintf("This database has the layout \"%s\", and the call asks for \"%s\".",
                   layout_text(own), layout_text(wanted)),
          "Pass the database's layout. Before the first ID, its owner can change that with "
          "idgen.configure()."};
}

}  // namespace idgen::pg
