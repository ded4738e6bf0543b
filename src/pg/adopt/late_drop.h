// Drops a sequence that other sessions may be about to use.
#pragma once

#include "pg/base/postgres_api.h"

namespace idgen::pg {

// At once, if it exists.
void drop_sequence(Oid sequence);

// When the transaction commits, or just afterwards. The caller holds its AccessExclusiveLock.
void drop_sequence_late(Oid sequence);

}  // namespace idgen::pg
