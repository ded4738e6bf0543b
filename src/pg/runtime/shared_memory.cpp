#include "pg/runtime/shared_memory.h"
#include "pg/base/compat.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "pg/base/error.h"

namespace idgen::pg {
namespace {

constexpr const char* kName = "idgen";

// Where every process begins. Its first member must stay as it is in every release.
struct Anchor {
  int version;  // zero until the rest is set
  int tranche;
  dsa_handle area;
  dsa_pointer directory;
};

// PostgreSQL refuses a second size under one name, and would hide our own error about versions.
constexpr std::size_t kAnchorRoom = 40;
static_assert(sizeof(Anchor) <= kAnchorRoom);

struct Block {
  std::array<char, 24> name;
  dsa_pointer address;
};

using Directory = std::array<Block, 16>;  // guarded by AddinShmemInitLock, like the anchor

SharedArea attached{};
Directory* directory = nullptr;

void create_area(Anchor& anchor) {
  anchor.tranche = new_tranche(kName);
  dsa_area* area = dsa_create(anchor.tranche);
  anchor.area = dsa_get_handle(area);
  anchor.directory = dsa_allocate0(area, sizeof(Directory));
  dsa_pin(area);
  dsa_detach(area);
  anchor.version = kSharedMemoryVersion;
}

Anchor find_or_create_area() {
  auto* shared = static_cast<Anchor*>(named_shared_memory(kName, kAnchorRoom));
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  if (shared->version == 0) {
    create_area(*shared);
  }
  const Anchor anchor = *shared;
  LWLockRelease(AddinShmemInitLock);
  if (anchor.version != kSharedMemoryVersion) {
    raise_error({ErrorCode::kVersionMismatch,
                 "Shared memory was set up by another version of the library.",
                 "Restart the server."});
  }
  return anchor;
}

}  // namespace

const SharedArea& shared_area() {
  if (attached.area == nullptr) {
    const Anchor anchor = find_or_create_area();
    attach_tranche(anchor.tranche, kName);
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    dsa_area* area = dsa_attach(anchor.area);
    dsa_pin_mapping(area);
    MemoryContextSwitchTo(caller);
    directory = static_cast<Directory*>(dsa_get_address(area, anchor.directory));
    attached = {area, anchor.tranche};
  }
  return attached;
}

void* shared_block(const char* name, std::size_t size, void (*initialize)(void*)) {
  dsa_area* area = shared_area().area;
  LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
  auto* block = std::ranges::find_if(*directory, [&](const Block& candidate) {
    return candidate.address == InvalidDsaPointer || std::strcmp(candidate.name.data(), name) == 0;
  });
  IDGEN_ASSERT(block != directory->end() && std::strlen(name) < block->name.size());
  if (block->address == InvalidDsaPointer) {
    const dsa_pointer address = dsa_allocate(area, size);
    initialize(dsa_get_address(area, address));
    strlcpy(block->name.data(), name, block->name.size());
    block->address = address;
  }
  LWLockRelease(AddinShmemInitLock);
  return dsa_get_address(area, block->address);
}

void acquire_last_lock(LWLock* lock) {
  static LWLock* previous = nullptr;
  IDGEN_ASSERT(previous == nullptr || !LWLockHeldByMe(previous));
  previous = lock;
  LWLockAcquire(lock, LW_EXCLUSIVE);
}

}  // namespace idgen::pg
