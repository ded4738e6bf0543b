// A layout as two non-negative bigints, which record under which layout a database has issued IDs.
// Databases store them: the format must not change.
#pragma once

#include <cstdint>
#include <optional>

#include "core/layout/layout.h"

namespace idgen {

struct PackedLayout {
  std::int64_t epoch;
  std::int64_t shape;

  bool operator==(const PackedLayout&) const = default;
};

[[nodiscard]] PackedLayout pack_layout(const Layout& layout);

// Empty unless both numbers come from one layout: a script or a crash can change just one.
[[nodiscard]] std::optional<Layout> unpack_layout(const PackedLayout& packed);

}  // namespace idgen
