// Sends what this process writes to the disk as it goes.
#pragma once

namespace idgen::online {

void switch_writeback(bool on);

}  // namespace idgen::online
