// Every difference between PostgreSQL's major versions.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include "pg/base/postgres_api.h"

#if PG_VERSION_NUM >= 170000
extern "C" {
#include "storage/dsm_registry.h"
}
#endif

// From 16 on, an input function can hand its error back, as pg_input_is_valid() and COPY ask.
#if PG_VERSION_NUM < 160000
#define errsave(context, ...) ereport(ERROR, __VA_ARGS__)
#endif

namespace idgen::pg {

// A few bytes of shared memory, zero at first, that need no preloading.
template <typename Small>
[[nodiscard]] Small* named_shared_struct(const char* name) {
  bool found = false;
#if PG_VERSION_NUM >= 170000
  const auto clear = [](void* memory) { std::memset(memory, 0, sizeof(Small)); };
  void* memory = GetNamedDSMSegment(name, sizeof(Small), clear, &found);
#else
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  void* memory = ShmemInitStruct(name, sizeof(Small), &found);
  if (!found) {
    std::memset(memory, 0, sizeof(Small));
  }
  LWLockRelease(AddinShmemInitLock);
#endif
  return static_cast<Small*>(memory);
}

// For entries that begin with a key of plain bytes.
template <typename Entry>
[[nodiscard]] dshash_parameters dshash_parameters_for(int tranche) {
  dshash_parameters parameters{};
  parameters.key_size = sizeof(Entry::key);
  parameters.entry_size = sizeof(Entry);
  parameters.compare_function = dshash_memcmp;
  parameters.hash_function = dshash_memhash;
#if PG_VERSION_NUM >= 170000
  parameters.copy_function = dshash_memcpy;
#endif
  parameters.tranche_id = tranche;
  return parameters;
}

[[nodiscard]] inline std::span<config_generic*> all_settings() {
#if PG_VERSION_NUM >= 160000
  int count = 0;
  config_generic** first = get_guc_variables(&count);
#else
  const int count = GetNumConfigOptions();
  config_generic** first = get_guc_variables();
#endif
  return {first, static_cast<std::size_t>(count)};
}

[[nodiscard]] inline xl_seq_rec sequence_record_for(Relation sequence) {
#if PG_VERSION_NUM >= 160000
  return {sequence->rd_locator};
#else
  return {sequence->rd_node};
#endif
}

inline void give_empty_storage(Relation table) {
#if PG_VERSION_NUM >= 160000
  RelationSetNewRelfilenumber(table, table->rd_rel->relpersistence);
#else
  RelationSetNewRelfilenode(table, table->rd_rel->relpersistence);
#endif
}

// The macros increment a volatile in place, which C++20 deprecates.
inline void enter_critical_section() { CritSectionCount = CritSectionCount + 1; }
inline void leave_critical_section() { CritSectionCount = CritSectionCount - 1; }

// For a table without indexes.
inline void update_row(Relation table, ItemPointer location, HeapTuple row) {
#if PG_VERSION_NUM >= 160000
  TU_UpdateIndexes indexes = TU_None;
  simple_heap_update(table, location, row, &indexes);
#else
  simple_heap_update(table, location, row);
#endif
}

}  // namespace idgen::pg
