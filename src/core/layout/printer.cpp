#include <chrono>
#include <cstdio>

#include "core/layout/text.h"

namespace idgen {

PrintedLayout print_layout(const Layout& layout) {
  namespace chrono = std::chrono;
  const chrono::sys_time<chrono::milliseconds> epoch{chrono::milliseconds{layout.epoch}};
  const auto midnight = chrono::floor<chrono::days>(epoch);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss time{epoch - midnight};

  PrintedLayout text{};
  std::snprintf(text.data(), text.size(),
                "epoch=%04d-%02u-%02uT%02d:%02d:%02d.%03dZ tick=%dms time_bits=%d worker_bits=%d "
                "sequence_bits=%d datacenter_bits=%d order=%s",
                int{date.year()}, unsigned{date.month()}, unsigned{date.day()},
                static_cast<int>(time.hours().count()), static_cast<int>(time.minutes().count()),
                static_cast<int>(time.seconds().count()),
                static_cast<int>(time.subseconds().count()), layout.tick_ms, layout.time_bits,
                layout.worker_bits, layout.sequence_bits, layout.datacenter_bits,
                order_text(layout.order));
  return text;
}

}  // namespace idgen
