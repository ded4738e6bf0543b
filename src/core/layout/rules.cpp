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
  if (layout.worker_bits > kMaxWorkerBits) {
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

}  // namespace idgen
