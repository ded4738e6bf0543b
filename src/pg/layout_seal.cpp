#include "pg/layout_seal.h"

#include "core/seal.h"
#include "pg/layout_type.h"
#include "pg/stored_layout.h"
#include "pg/stored_value.h"

namespace idgen::pg {
namespace {

constexpr Problem kLocked{Refusal::kBusy, "The layout is locked, or is being changed."};

struct SealSequences {
  LOCKMODE mode;
  Relation epoch;
  Relation shape;

  [[nodiscard]] std::optional<Layout> read() const {
    return sealed_layout({StoredValue(epoch).read(), StoredValue(shape).read()});
  }

  [[nodiscard]] std::optional<Problem> unlogged() const {
    const auto problem = unlogged_problem(epoch);
    return problem ? problem : unlogged_problem(shape);
  }

  void write(const Layout& layout) const {
    const Seal seal = seal_of(layout);
    StoredValue(epoch).set(seal.epoch);
    StoredValue::flush(StoredValue(shape).set(seal.shape));
  }

  void close() const {
    for (Relation sequence : {epoch, shape}) {
      if (sequence != nullptr) {
        relation_close(sequence, mode);
      }
    }
  }
};

std::optional<Problem> write_seal(const Relations& relations, const SealSequences& sequences,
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
    sequences.write(layout);
  }
  table_close(table, RowShareLock);
  return problem;
}

Problem mismatch(const Layout& sealed, const Layout& layout) {
  const char* text = layout_text(sealed);
  return {Refusal::kStateDamaged,
          psprintf("IDs were issued under the layout \"%s\", but the database now has \"%s\".",
                   text, layout_text(layout)),
          psprintf("Run SELECT idgen.configure('%s').", text)};
}

std::optional<Problem> compare_seal(const Relations& relations, const Layout& layout, bool write) {
  const LOCKMODE mode = write ? RowExclusiveLock : AccessShareLock;
  const SealSequences sequences{mode, try_open(relations.seal_epoch, mode),
                                try_open(relations.seal_shape, mode)};
  std::optional<Problem> problem;
  if (sequences.epoch == nullptr || sequences.shape == nullptr) {
    problem = kLocked;
  } else if (const auto unlogged = sequences.unlogged()) {
    problem = unlogged;
  } else if (const auto sealed = sequences.read()) {
    if (*sealed != layout) {
      // The caller may have read the layout just before another session configured and sealed.
      forget_database_layout();
      Layout current;
      const bool stale = !try_database_layout(current) && current != layout;
      problem = stale ? kLocked : mismatch(*sealed, layout);
    }
  } else if (write) {
    problem = write_seal(relations, sequences, layout);
  }
  sequences.close();
  return problem;
}

}  // namespace

std::optional<Layout> read_seal(const Relations& relations) {
  const SealSequences sequences{AccessShareLock,
                                relation_open(relations.seal_epoch, AccessShareLock),
                                relation_open(relations.seal_shape, AccessShareLock)};
  const auto sealed = sequences.read();
  sequences.close();
  return sealed;
}

std::optional<Problem> check_seal(const Relations& relations, const Layout& layout) {
  return compare_seal(relations, layout, false);
}

std::optional<Problem> ensure_seal(const Relations& relations, const Layout& layout) {
  const auto problem = compare_seal(relations, layout, true);
  if (!problem) {
    ensure_layout_row(relations.stored_layout, layout);
  }
  return problem;
}

}  // namespace idgen::pg
