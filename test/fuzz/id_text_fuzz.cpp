// Text that is taken for an ID differs from that ID's own text only in the allowed ways.
#include <cctype>

#include "core/id/text.h"
#include "fuzz/require.h"

namespace {

int canonical(std::uint8_t typed) {
  const int upper = std::toupper(typed);
  if (upper == 'O') {
    return '0';
  }
  return upper == 'I' || upper == 'L' ? '1' : upper;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const idgen::ParsedId parsed = idgen::parse_id({reinterpret_cast<const char*>(data), size});
  if (parsed.error == idgen::IdTextError::kBadCharacter) {
    require(parsed.bad_offset < size);
  } else if (parsed.error == idgen::IdTextError::kNone) {
    require(parsed.id >= 0 && size == idgen::kIdTextLength);
    const idgen::IdText text = idgen::print_id(parsed.id);
    for (std::size_t i = 0; i < size; ++i) {
      require(text[i] == canonical(data[i]));
    }
  }
  return 0;
}
