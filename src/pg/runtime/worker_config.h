// The server's one identity: the values of idgen.registry, idgen.datacenter and idgen.worker_id
// that all its processes go by.
#pragma once

#include "core/generator/local_lease.h"
#include "pg/base/error.h"

namespace idgen::pg {

// Fails if a value is invalid, or cannot be known. After a reload it may wait a moment.
Result<WorkerConfig> server_worker_config();

// The value of idgen.registry behind this process's last server_worker_config().
[[nodiscard]] const char* server_registry();

// The background worker that reads the settings frees its slot only some time after it has
// answered.
[[nodiscard]] bool reader_may_hold_slot();

// Whether the layout has the datacenter and the worker number that the settings ask for.
Result<> check_constraint(const WorkerConstraint& constraint, const Layout& layout);

}  // namespace idgen::pg
