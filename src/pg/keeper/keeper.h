// The background worker that keeps the server's lease at the registry.
#pragma once

namespace idgen::pg {

// Starts one, unless it runs or is on its way. False if no worker slot is free.
[[nodiscard]] bool launch_keeper();

}  // namespace idgen::pg
