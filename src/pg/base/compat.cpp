#include "pg/base/compat.h"

#include <cstring>
#include <span>

extern "C" {
#include "catalog/pg_constraint.h"
#include "parser/parse_func.h"
}

#if PG_VERSION_NUM >= 170000
extern "C" {
#include "storage/dsm_registry.h"
}
#endif

namespace idgen::pg {

#if PG_VERSION_NUM >= 170000

void* named_shared_memory(const char* name, std::size_t size) {
  static std::size_t size_to_clear = 0;
  size_to_clear = size;
  bool found = false;
#if PG_VERSION_NUM >= 190000
  const auto clear = [](void* memory, void*) { std::memset(memory, 0, size_to_clear); };
  return GetNamedDSMSegment(name, size, clear, &found, nullptr);
#else
  const auto clear = [](void* memory) { std::memset(memory, 0, size_to_clear); };
  return GetNamedDSMSegment(name, size, clear, &found);
#endif
}

#else

namespace {

// Null if the main segment is full, which it then stays until the server restarts. The lock table
// grows into all that is spare there. The caller holds AddinShmemInitLock.
void* in_main_segment(const char* name, std::size_t size) {
  MemoryContext caller = CurrentMemoryContext;
  const auto held_off = InterruptHoldoffCount;
  void* volatile memory = nullptr;
  PG_TRY();
  {
    bool found = false;
    memory = ShmemInitStruct(name, size, &found);
    if (!found) {
      std::memset(memory, 0, size);
    }
  }
  PG_CATCH();
  {
    if (geterrcode() != ERRCODE_OUT_OF_MEMORY) {
      PG_RE_THROW();
    }
    // ShmemInitStruct() has undone all that it did before it raises this.
    MemoryContextSwitchTo(caller);
    FlushErrorState();
    InterruptHoldoffCount = held_off;
  }
  PG_END_TRY();
  return memory;
}

// A file names the segment, in a directory that backups leave out. One that an earlier run has left
// names a segment that this run does not know.
void* in_own_segment(const char* name, std::size_t size) {
  const char* path = psprintf(PG_DYNSHMEM_DIR "/%s", name);
  const int file = OpenTransientFile(path, O_RDWR | O_CREAT | PG_BINARY);
  dsm_handle handle = DSM_HANDLE_INVALID;
  if (file < 0 || pread(file, &handle, sizeof(handle), 0) < 0) {
    ereport(ERROR, errcode_for_file_access(), errmsg("could not read file \"%s\": %m", path));
  }
  dsm_segment* segment = handle != DSM_HANDLE_INVALID ? dsm_attach(handle) : nullptr;
  if (segment == nullptr) {
    segment = dsm_create(size, 0);
    std::memset(dsm_segment_address(segment), 0, size);
    handle = dsm_segment_handle(segment);
    if (pwrite(file, &handle, sizeof(handle), 0) != sizeof(handle)) {
      ereport(ERROR, errcode_for_file_access(), errmsg("could not write file \"%s\": %m", path));
    }
    dsm_pin_segment(segment);
  }
  CloseTransientFile(file);
  dsm_pin_mapping(segment);
  return dsm_segment_address(segment);
}

}  // namespace

void* named_shared_memory(const char* name, std::size_t size) {
  static void* memory = nullptr;  // a segment cannot be attached twice
  if (memory == nullptr) {
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    memory = in_main_segment(name, size);
    memory = memory != nullptr ? memory : in_own_segment(name, size);
    LWLockRelease(AddinShmemInitLock);
  }
  return memory;
}

#endif

void hook_table_opening(void (*opened)(PlannerInfo*, RelOptInfo*)) {
  static const auto ours = opened;
#if PG_VERSION_NUM >= 190000
  static const auto next = build_simple_rel_hook;
  build_simple_rel_hook = [](PlannerInfo* root, RelOptInfo* rel, RangeTblEntry* entry) {
    if (next != nullptr) {
      next(root, rel, entry);
    }
    if (entry->rtekind == RTE_RELATION) {
      ours(root, rel);
    }
  };
#else
  static const auto next = get_relation_info_hook;
  get_relation_info_hook = [](PlannerInfo* root, Oid table, bool is_parent, RelOptInfo* rel) {
    if (next != nullptr) {
      next(root, table, is_parent, rel);
    }
    ours(root, rel);
  };
#endif
}

TimestampTz clamped_timestamptz(Oid type, Datum value) {
#if PG_VERSION_NUM >= 190000
  ErrorSaveContext overflow{};
  NodeSetTag(&overflow, T_ErrorSaveContext);
  auto* context = reinterpret_cast<Node*>(&overflow);
  return type == DATEOID ? date2timestamptz_safe(DatumGetDateADT(value), context)
                         : timestamp2timestamptz_safe(DatumGetTimestamp(value), context);
#else
  int overflow = 0;
  return type == DATEOID ? date2timestamptz_opt_overflow(DatumGetDateADT(value), &overflow)
                         : timestamp2timestamptz_opt_overflow(DatumGetTimestamp(value), &overflow);
#endif
}

bool function_exists(List* name, List* argument_names, int count, Oid* types,
                     bool expand_variadic) {
  Oid unused = InvalidOid;
  bool returns_set = false;
  int variadic_count = 0;
  Oid* declared = nullptr;
  const FuncDetailCode found =
      func_get_detail(name, NIL, argument_names, count, types, expand_variadic, true, false,
#if PG_VERSION_NUM >= 190000
                      &variadic_count,  // takes flags that are not needed
#endif
                      &unused, &unused, &returns_set, &variadic_count, &unused, &declared, nullptr);
  return found != FUNCDETAIL_NOTFOUND && found != FUNCDETAIL_MULTIPLE;
}

const config_generic* find_setting(const char* name) {
#if PG_VERSION_NUM >= 160000
  return find_option(name, false, true, ERROR);
#else
  for (const config_generic* setting : std::span(get_guc_variables(), GetNumConfigOptions())) {
    if (pg_strcasecmp(setting->name, name) == 0) {
      return setting;
    }
  }
  return nullptr;
#endif
}

Oid not_null_constraint([[maybe_unused]] Oid table, [[maybe_unused]] const char* column) {
#if PG_VERSION_NUM >= 180000
  if (HeapTuple row = findNotNullConstraint(table, column)) {
    return reinterpret_cast<Form_pg_constraint>(GETSTRUCT(row))->oid;
  }
#endif
  return InvalidOid;
}

}  // namespace idgen::pg
