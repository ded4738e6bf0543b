#include "pg/storage/sequence_page.h"

#include <algorithm>

#include "pg/base/compat.h"
#include "pg/storage/catalog.h"

namespace idgen::pg {
namespace {

struct LockedPage {
  Buffer buffer;
  char* tuple;
  std::uint32_t length;

  [[nodiscard]] FormData_pg_sequence_data& data() const {
    return *reinterpret_cast<Form_pg_sequence_data>(
        tuple + reinterpret_cast<HeapTupleHeader>(tuple)->t_hoff);
  }
};

// What sequence.c keeps in a page's special space. It has no header that says so.
constexpr std::uint32_t kSequenceMagic = 0x1717;

LockedPage lock_page(Relation sequence, decltype(BUFFER_LOCK_SHARE) mode) {
  IDGEN_ASSERT(sequence->rd_rel->relkind == RELKIND_SEQUENCE);
  const Buffer buffer = ReadBuffer(sequence, 0);
  LockBuffer(buffer, mode);
  Page page = BufferGetPage(buffer);
  if (PageGetMaxOffsetNumber(page) != FirstOffsetNumber ||
      PageGetSpecialSize(page) != MAXALIGN(sizeof(kSequenceMagic)) ||
      *reinterpret_cast<const std::uint32_t*>(PageGetSpecialPointer(page)) != kSequenceMagic) {
    raise_error({ErrorCode::kStateDamaged,
                 psprintf("idgen.%s has lost its value.", RelationGetRelationName(sequence)),
                 "Restore it from a backup."});
  }
  ItemId item = PageGetItemId(page, FirstOffsetNumber);
  return {buffer, reinterpret_cast<char*>(PageGetItem(page, item)), ItemIdGetLength(item)};
}

}  // namespace

FormData_pg_sequence_data SequencePage::data() const {
  const LockedPage page = lock_page(sequence_, BUFFER_LOCK_SHARE);
  const FormData_pg_sequence_data data = page.data();
  UnlockReleaseBuffer(page.buffer);
  return data;
}

LogPosition SequencePage::set(std::int64_t value) {
  value_or_raise(check_logged(sequence_));
  return write(value, false);
}

LogPosition SequencePage::raise(std::int64_t value) {
  value_or_raise(check_logged(sequence_));
  return write(value, true);
}

LogPosition SequencePage::write(std::int64_t value, bool keep_greater) {
  const LockedPage page = lock_page(sequence_, BUFFER_LOCK_EXCLUSIVE);
  FormData_pg_sequence_data& data = page.data();
  XLogRecPtr position = InvalidXLogRecPtr;

  // Only sequence.c is meant to write this page. These are the steps and the record of setval(), so
  // it replays without this library. setval() also takes a transaction ID, but only so that its
  // commit flushes the record; here the caller flushes it before relying on it.
  enter_critical_section();
  data.last_value = keep_greater ? std::max(data.last_value, value) : value;
  data.is_called = true;
  data.log_cnt = 0;
  MarkBufferDirty(page.buffer);
  if (RelationNeedsWAL(sequence_)) {
    xl_seq_rec record = sequence_record_for(sequence_);
    XLogBeginInsert();
    XLogRegisterBuffer(0, page.buffer, REGBUF_WILL_INIT);
    XLogRegisterData(reinterpret_cast<char*>(&record), sizeof(record));
    XLogRegisterData(page.tuple, static_cast<int>(page.length));
    position = XLogInsert(RM_SEQ_ID, XLOG_SEQ_LOG);
    PageSetLSN(BufferGetPage(page.buffer), position);
  }
  leave_critical_section();
  UnlockReleaseBuffer(page.buffer);

  // Lets the WAL writer do the flush before a caller needs it.
  XLogSetAsyncXactLSN(position);
  return position;
}

SequencePair SequencePair::open(Oid first, Oid second, LOCKMODE mode) {
  return {relation_open(first, mode), relation_open(second, mode), mode};
}

Result<SequencePair> SequencePair::try_open(Oid first, Oid second, LOCKMODE mode) {
  Relation opened = IDGEN_TRY(pg::try_open(first, mode));
  const auto other = pg::try_open(second, mode);
  if (!other) {
    relation_close(opened, mode);
  }
  return SequencePair{opened, IDGEN_TRY(other), mode};
}

Result<> SequencePair::check_logged() const {
  IDGEN_TRY(pg::check_logged(first));
  return pg::check_logged(second);
}

void SequencePair::close() const {
  relation_close(first, mode);
  relation_close(second, mode);
}

}  // namespace idgen::pg
