#include "pg/storage/frozen_layout.h"

#include "core/layout/frozen_layout.h"
#include "pg/storage/sequence_page.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

constexpr Error kLocked{ErrorCode::kBusy, "The layout is locked, or is being changed."};

// The pair is idgen.seal_epoch and idgen.seal_shape.
std::optional<Layout> layout_in(const SequencePair& sequences) {
  return unpack_layout(
      {SequencePage(sequences.first).read(), SequencePage(sequences.second).read()});
}

Result<> write_seal(const Relations& relations, const SequencePair& sequences,
                    const Layout& layout) {
  Relation table = try_open(relations.stored_layout, RowShareLock);
  if (table == nullptr) {
    return kLocked;
  }
  const auto stored = scan_layout(table);
  Result<> result;
  if (!stored) {
    result = stored.error();
  } else if (*stored != layout) {
    forget_database_layout();
    result = kLocked;
  } else {
    const PackedLayout seal = pack_layout(layout);
    SequencePage(sequences.first).set(seal.epoch);
    SequencePage::flush(SequencePage(sequences.second).set(seal.shape));
  }
  table_close(table, RowShareLock);
  return result;
}

Error mismatch(const Layout& sealed, const Layout& layout) {
  const char* text = layout_text(sealed);
  return {ErrorCode::kStateDamaged,
          psprintf("IDs were issued under the layout \"%s\", but the database now has \"%s\".",
                   text, layout_text(layout)),
          psprintf("Run SELECT idgen.configure('%s').", text)};
}

Result<> compare_seal(const Relations& relations, const Layout& layout, bool write) {
  const auto sequences = SequencePair::try_open(relations.seal_epoch, relations.seal_shape,
                                                write ? RowExclusiveLock : AccessShareLock);
  if (!sequences) {
    return kLocked;
  }
  Result<> result;
  if (const auto logged = sequences->check_logged(); !logged) {
    result = logged;
  } else if (const auto sealed = layout_in(*sequences)) {
    if (*sealed != layout) {
      // The caller may have read the layout just before another session configured and sealed.
      forget_database_layout();
      const auto current = try_database_layout();
      const bool stale = current && *current != layout;
      result = stale ? kLocked : mismatch(*sealed, layout);
    }
  } else if (write) {
    result = write_seal(relations, *sequences, layout);
  }
  sequences->close();
  return result;
}

}  // namespace

std::optional<Layout> read_frozen_layout(const Relations& relations) {
  const auto sequences =
      SequencePair::open(relations.seal_epoch, relations.seal_shape, AccessShareLock);
  const auto sealed = layout_in(sequences);
  sequences.close();
  return sealed;
}

Result<> check_frozen_layout(const Relations& relations, const Layout& layout) {
  return compare_seal(relations, layout, false);
}

Result<> freeze_layout(const Relations& relations, const Layout& layout) {
  const auto result = compare_seal(relations, layout, true);
  if (result) {
    ensure_layout_row(relations.stored_layout, layout);
  }
  return result;
}

}  // namespace idgen::pg
