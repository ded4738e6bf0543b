// Whatever is taken for a layout, as text or as bytes, is safe to compute with and reads back.
#include <cstring>

#include "core/id/range.h"
#include "core/layout/rules.h"
#include "core/layout/text.h"
#include "fuzz/require.h"

namespace {

void check_accepted(const idgen::Layout& layout) {
  require(layout.end() > layout.epoch && layout.end() <= idgen::kLastEnd);
  require(layout.encode(layout.decode(last_id(layout))) == last_id(layout));
  require(highest_id_at(layout, layout.end() - 1) == last_id(layout));
  const idgen::ParsedLayout again = idgen::parse_layout(print_layout(layout).data());
  require(again.error == idgen::ParseError::kNone && again.layout == layout);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text{reinterpret_cast<const char*>(data), size};
  const idgen::ParsedLayout parsed = idgen::parse_layout(text);
  if (parsed.error == idgen::ParseError::kNone) {
    check_accepted(parsed.layout);
  } else if (!parsed.culprit.empty()) {
    require(parsed.culprit.begin() >= text.begin() && parsed.culprit.end() <= text.end());
  }

  if (idgen::Layout binary; size >= sizeof binary) {
    std::memcpy(&binary, data, sizeof binary);
    if (is_valid(binary)) {
      check_accepted(binary);
    }
  }
  return 0;
}
