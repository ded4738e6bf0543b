// Builds a row column by column. An empty value becomes NULL.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "pg/base/clock.h"
#include "pg/base/postgres_api.h"

namespace idgen::pg {

class RowBuilder {
 public:
  RowBuilder() { nulls_.fill(true); }

  RowBuilder& datum(std::optional<Datum> value) {
    values_[count_] = value.value_or(0);
    nulls_[count_++] = !value;
    return *this;
  }
  RowBuilder& null() { return datum(std::nullopt); }
  RowBuilder& boolean(bool value) { return datum(BoolGetDatum(value)); }
  RowBuilder& bigint(std::int64_t value) { return datum(Int64GetDatum(value)); }
  RowBuilder& integer(std::optional<std::int32_t> value) {
    return value ? datum(Int32GetDatum(*value)) : null();
  }
  RowBuilder& text(const char* value) {
    return value != nullptr ? datum(CStringGetTextDatum(value)) : null();
  }
  RowBuilder& timestamp(std::optional<UnixMs> value) {
    return value ? datum(timestamp_datum(*value)) : null();
  }
  RowBuilder& interval(std::optional<std::int64_t> microseconds) {
    if (!microseconds) {
      return null();
    }
    auto* value = static_cast<Interval*>(palloc0(sizeof(Interval)));
    value->time = *microseconds;
    return datum(IntervalPGetDatum(value));
  }

  // Columns beyond those that were added are NULL.
  [[nodiscard]] HeapTuple tuple(TupleDesc shape) {
    if (shape->natts > kMaxColumns) {
      elog(ERROR, "row of idgen has %d columns", shape->natts);
    }
    return heap_form_tuple(shape, values_.data(), nulls_.data());
  }

  [[nodiscard]] Datum as_result(FunctionCallInfo call) {
    return HeapTupleGetDatum(tuple(result_shape(call)));
  }

  // After InitMaterializedSRF().
  void add_to_set(FunctionCallInfo call) {
    const auto* set = reinterpret_cast<ReturnSetInfo*>(call->resultinfo);
    tuplestore_puttuple(set->setResult, tuple(set->setDesc));
  }

 private:
  static constexpr int kMaxColumns = 32;

  // Looked up once for each call site, not for each row.
  static TupleDesc result_shape(FunctionCallInfo call) {
    FmgrInfo* site = call->flinfo;
    if (site->fn_extra == nullptr) {
      MemoryContext caller = MemoryContextSwitchTo(site->fn_mcxt);
      TupleDesc shape = nullptr;
      if (get_call_result_type(call, nullptr, &shape) != TYPEFUNC_COMPOSITE) {
        elog(ERROR, "return type must be a row type");
      }
      site->fn_extra = BlessTupleDesc(shape);
      MemoryContextSwitchTo(caller);
    }
    return static_cast<TupleDesc>(site->fn_extra);
  }

  std::array<Datum, kMaxColumns> values_{};
  std::array<bool, kMaxColumns> nulls_{};
  int count_ = 0;
};

}  // namespace idgen::pg
