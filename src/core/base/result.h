// How a function reports a failure that its caller may handle, show or raise.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "core/base/assert.h"

namespace idgen {

// Each has a public name and SQLSTATE, in pg/base/error.h.
enum class ErrorCode : std::uint8_t {
  kClockMovedBack,
  kCheckpointAhead,
  kSequenceExhausted,
  kBusy,
  kNoLease,
  kNoFreeWorker,
  kClockOffset,
  kNoKeeperSlot,
  kRegistryRecovering,
  kLeaseLost,
  kClockBeforeEpoch,
  kBadSetting,
  kLayoutMismatch,
  kLayoutEnded,
  kLayoutFrozen,
  kStateDamaged,
  kVersionMismatch,
  kRegistryUnusable,
};

struct Error {
  ErrorCode code;
  const char* detail;
  const char* hint = nullptr;  // replaces the code's usual hint
};

// A value or an error; true on success. Result<> has no value, and `return {}` is its success.
// It is trivially destructible if T is, so a PostgreSQL error may jump over it.
template <typename T = std::monostate>
class [[nodiscard]] Result {
 public:
  constexpr Result() requires std::is_same_v<T, std::monostate> {}
  constexpr Result(const T& value) : value_(value) {}
  constexpr Result(const Error& error) : error_(error) {}

  constexpr explicit operator bool() const { return !error_; }
  [[nodiscard]] constexpr bool failed_with(ErrorCode code) const {
    return error_ && error_->code == code;
  }

  constexpr const T& operator*() const {
    IDGEN_ASSERT(!error_);
    return value_;
  }
  constexpr const T* operator->() const { return &**this; }
  [[nodiscard]] constexpr T value_or(const T& other) const { return error_ ? other : value_; }

  [[nodiscard]] constexpr Error error() const {
    IDGEN_ASSERT(error_);
    return *error_;
  }

 private:
  T value_{};
  std::optional<Error> error_;
};

}  // namespace idgen
