#include "pg/storage/layout_seal.h"

#include "core/layout/seal.h"
#include "pg/storage/sequence_page.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

constexpr Error kLocked{ErrorCode::kBusy, "The layout is locked, or is being changed."};

// The pair is idgen.seal_epoch and idgen.seal_shape.
std::optional<Layout> layout_in(const SequencePair& sequences) {
  return sealed_layout(
      {SequencePage(sequences.first).read(), SequencePage(sequences.second).read()});
}

std::optional<Error> write_seal(const Relations& relations, const SequencePair& sequences,
                                const Layout& layout) {
  Relation table = try_open(relations.stored_layout, RowShareLock);
  if (table == nullptr) {
    return kLocked;
  }
  Layout stored;
  auto problem = scan_layout(table, stored);
  if (!problem && stored != layout) {
    forget_database_layout();
    problem = kLocked;
  }
  if (!problem) {
    const Seal seal = seal_of(layout);
    SequencePage(sequences.first).set(seal.epoch);
    SequencePage::flush(SequencePage(sequences.second).set(seal.shape));
  }
  table_close(table, RowShareLock);
  return problem;
}

Error mismatch(const Layout& sealed, const Layout& layout) {
  const char* text = layout_text(sealed);
  return {ErrorCode::kStateDamaged,
          psprintf("IDs were issued under the layout \"%s\", but the database now has \"%s\".",
                   text, layout_text(layout)),
          psprintf("Run SELECT idgen.configure('%s').", text)};
}

std::optional<Error> compare_seal(const Relations& relations, const Layout& layout, bool write) {
  const auto sequences = SequencePair::try_open(relations.seal_epoch, relations.seal_shape,
                                                write ? RowExclusiveLock : AccessShareLock);
  if (!sequences) {
    return kLocked;
  }
  std::optional<Error> problem;
  if (const auto unlogged = sequences->unlogged()) {
    problem = unlogged;
  } else if (const auto sealed = layout_in(*sequences)) {
    if (*sealed != layout) {
      // The caller may have read the layout just before another session configured and sealed.
      forget_database_layout();
      Layout current;
      const bool stale = !try_database_layout(current) && current != layout;
      problem = stale ? kLocked : mismatch(*sealed, layout);
    }
  } else if (write) {
    problem = write_seal(relations, *sequences, layout);
  }
  sequences->close();
  return problem;
}

}  // namespace

std::optional<Layout> read_seal(const Relations& relations) {
  const auto sequences =
      SequencePair::open(relations.seal_epoch, relations.seal_shape, AccessShareLock);
  const auto sealed = layout_in(sequences);
  sequences.close();
  return sealed;
}

std::optional<Error> check_seal(const Relations& relations, const Layout& layout) {
  return compare_seal(relations, layout, false);
}

std::optional<Error> ensure_seal(const Relations& relations, const Layout& layout) {
  const auto problem = compare_seal(relations, layout, true);
  if (!problem) {
    ensure_layout_row(relations.stored_layout, layout);
  }
  return problem;
}

}  // namespace idgen::pg
