// Shared memory that needs no preloading. It is attached on first use, and its objects never move.
//
// Each subsystem defines the state that it owns, as a struct with a unique `kName`, and keeps
// Shared<> or SharedTable<> of it to its own files.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

#include "core/base/assert.h"
#include "pg/base/compat.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

// Raise this in a release that changes any shared struct: two releases can run side by side.
inline constexpr int kSharedMemoryVersion = 3;

struct SharedArea {
  dsa_area* area;
  int tranche;
};

[[nodiscard]] const SharedArea& shared_area();

// The block of that name. The first process to ask for it initializes it.
[[nodiscard]] void* shared_block(const char* name, std::size_t size, void (*initialize)(void*));

// These locks come last in the lock order, so no process holds two of them.
void acquire_last_lock(LWLock* lock);

// A value that can be reached only under its own lightweight lock.
template <typename State>
class Guarded {
 public:
  Guarded() { LWLockInitialize(&lock_, shared_area().tranche); }

  // The function should only copy and compare.
  auto with(auto function) {
    acquire_last_lock(&lock_);
    if constexpr (std::is_void_v<decltype(function(state_))>) {
      function(state_);
      LWLockRelease(&lock_);
    } else {
      auto result = function(state_);
      LWLockRelease(&lock_);
      return result;
    }
  }

 private:
  LWLock lock_;
  State state_{};
};

// The server's one value of a type.
template <typename State>
class Shared {
 public:
  static auto with(auto function) {
    if (block_ == nullptr) {
      block_ = shared_block(State::kName, sizeof(Guarded<State>),
                            [](void* memory) { new (memory) Guarded<State>; });
    }
    return static_cast<Guarded<State>*>(block_)->with(function);
  }

 private:
  static inline void* block_ = nullptr;
};

// The server's one hash table of a type, whose first member `key` is plain bytes without padding.
template <typename Entry>
struct SharedTable {
  using Key = decltype(Entry::key);

  [[nodiscard]] static Entry* find(const Key& key) {
    void* entry = dshash_find(table(), &key, false);
    if (entry != nullptr) {
      dshash_release_lock(table(), entry);
    }
    return static_cast<Entry*>(entry);
  }

  [[nodiscard]] static Entry& find_or_add(const Key& key) {
    bool found = false;
    auto* entry = static_cast<Entry*>(dshash_find_or_insert(table(), &key, &found));
    if (!found) {
      new (entry) Entry{};
      entry->key = key;
    }
    dshash_release_lock(table(), entry);
    return *entry;
  }

  [[nodiscard]] static dshash_table* table() {
    static dshash_table* attached = nullptr;
    if (attached == nullptr) {
      const auto* handle = static_cast<dshash_table_handle*>(
          shared_block(Entry::kName, sizeof(dshash_table_handle), create));
      const auto parameters = dshash_parameters_for<Entry>(shared_area().tranche);
      MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
      attached = dshash_attach(shared_area().area, &parameters, *handle, nullptr);
      MemoryContextSwitchTo(caller);
    }
    return attached;
  }

 private:
  static void create(void* handle) {
    const auto parameters = dshash_parameters_for<Entry>(shared_area().tranche);
    *static_cast<dshash_table_handle*>(handle) =
        dshash_get_hash_table_handle(dshash_create(shared_area().area, &parameters, nullptr));
  }
};

}  // namespace idgen::pg
