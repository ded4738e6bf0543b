#include "core/layout/rules.h"

namespace idgen {

LayoutFault find_fault(const Layout& layout) {
  if (layout.reserved != 0 || layout.order > FieldOrder::kTimeSequenceWorker) {
    return LayoutFault::kUnknownFormat;
  }
  if (layout.epoch < 0 || layout.epoch > kLastEpoch) {
    return LayoutFault::kEpoch;
  }
  if (layout.tick_ms < 1 || layout.tick_ms > kMaxTickMs) {
    return LayoutFault::kTick;
  }
  if (layout.time_bits < 1) {
    return LayoutFault::kTimeBits;
  }
  if (layout.worker_bits > kMaxReadableWorkerBits) {
    return LayoutFault::kWorkerBits;
  }
  if (layout.sequence_bits > kMaxSequenceBits) {
    return LayoutFault::kSequenceBits;
  }
  if (layout.datacenter_bits > layout.worker_bits) {
    return LayoutFault::kDatacenterBits;
  }
  if (layout.total_bits() > kIdBits) {
    return LayoutFault::kTooManyBits;
  }
  // Neither ticks() nor end() is safe to call yet.
  if (layout.tick_at(kLastEnd) >> layout.time_bits == 0) {
    return LayoutFault::kEndsTooLate;
  }
  return LayoutFault::kNone;
}

bool is_valid(const Layout& layout) { return find_fault(layout) == LayoutFault::kNone; }

bool can_generate(const Layout& layout) { return layout.worker_bits <= kMaxWorkerBits; }

bool seems_to_omit_datacenter(const Layout& layout) {
  const int bits_with_datacenter = layout.total_bits() + layout.datacenter_bits;
  // Descriptions that count the sign bit add up to 64.
  return layout.datacenter_bits > 0 && layout.total_bits() < kIdBits &&
         (layout.machine_bits() == 0 || bits_with_datacenter == kIdBits ||
          bits_with_datacenter == kIdBits + 1);
}

}  // namespace idgen
