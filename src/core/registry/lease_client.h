// A server's side of the registry's protocol: what it holds, and what it asks next.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "core/base/units.h"
#include "core/generator/step.h"

namespace idgen {

using Nonce = std::array<std::uint8_t, 16>;

struct Request {
  enum class Kind : std::uint8_t { kClaim, kRenew, kRelease };

  Kind kind;
  Nonce token;
  Permit held{};          // kRenew, kRelease
  Nonce attempt{};        // kRenew
  UnixMs used_until = 0;  // kRelease
};

// At least three renewals fall within a lease.
[[nodiscard]] constexpr Millis renewal_interval(Millis ttl) {
  return std::min<Millis>(ttl / 4, 5000);
}

class LeaseClient {
 public:
  // Repeats the last request until it is answered, so that a lost reply costs nothing.
  [[nodiscard]] Request next_request(const Nonce& random) {
    if (!token_) {
      token_ = random;
    }
    if (!grant_) {
      return {.kind = Request::Kind::kClaim, .token = *token_};
    }
    if (!attempt_) {
      attempt_ = random;
    }
    return {.kind = Request::Kind::kRenew, .token = *token_, .held = *grant_, .attempt = *attempt_};
  }

  // The answer to the latest request.
  void accept(const Permit& grant) {
    grant_ = grant;
    attempt_.reset();
  }

  // The registry no longer knows the lease as ours. The next claim is a new holder's.
  void lose() { *this = LeaseClient{}; }

  // Stops handing out, and returns the request that gives back the unused rest.
  [[nodiscard]] std::optional<Request> surrender() {
    std::optional<Request> release;
    if (grant_ && token_) {
      release = Request{.kind = Request::Kind::kRelease,
                        .token = *token_,
                        .held = *grant_,
                        .used_until = handed_until_};
    }
    lose();
    return release;
  }

  // The part of the grant up to a window ahead, which is never taken back. Empty once it is over.
  [[nodiscard]] std::optional<Permit> hand_out(UnixMs now, Millis window) {
    if (!grant_ || now >= grant_->until) {
      return std::nullopt;
    }
    Permit part = *grant_;
    part.until = std::min(part.until, std::max(now, part.from) + window);
    handed_until_ = std::max(handed_until_, part.until);
    return part;
  }

  [[nodiscard]] const std::optional<Permit>& grant() const { return grant_; }

 private:
  std::optional<Nonce> token_;
  std::optional<Nonce> attempt_;
  std::optional<Permit> grant_;
  UnixMs handed_until_ = 0;
};

}  // namespace idgen
