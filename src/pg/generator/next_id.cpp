// next_snowflake() and next_snowflakes().
#include "pg/generator/next_id.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "core/generator/step.h"
#include "pg/base/locks.h"
#include "pg/generator/database_state.h"
#include "pg/generator/permit.h"
#include "pg/runtime/alerts.h"
#include "pg/runtime/clock_watch.h"
#include "pg/storage/frozen_layout.h"
#include "pg/storage/stored_layout.h"
#include "pg/types/layout_type.h"

namespace idgen::pg {
namespace {

// Added to the clock policy's longest wait, for ticks that other backends use up first.
constexpr Millis kContentionAllowance = 5000;
constexpr std::int64_t kLargestBlock = 256;

std::atomic<Counter> no_counter;
std::atomic<Generation> no_generation;

// All that the usual call touches. The cached tick is one that `held` covers.
struct alignas(64) {
  TickCache tick;
  std::atomic<Counter>* counter = &no_counter;
  const std::atomic<Generation>* generation = &no_generation;
  std::uint32_t draws = 0;
  bool allows_read_only = false;
} fast;

std::optional<CachedPermit> held;

void drop_permit() {
  held.reset();
  fast.tick = {};
}

// A copy, since an invalidation can drop the permit during a wait.
CachedPermit current_permit() {
  if (held && held->generation == permit_generation() &&
      (!XactReadOnly || held->key.config.uses_registry)) {
    return *held;
  }
  on_extension_change(drop_permit);
  drop_permit();
  return held.emplace(obtain_permit());
}

// Sits out a step's wait, or refuses. One is used for a whole call.
class Waiter {
 public:
  void wait(const CachedPermit& permit, const Step& step, UnixNs now_ns) {
    const Layout& layout = permit.key.layout;
    const ClockPolicy policy = clock_policy(permit.key.config, permit.lead);
    const UnixMs now = floor_div(now_ns, kNsPerMs);
    if (!policy.waits_for(layout, step, now)) {
      give_up(permit, step, now);
    }
    if (std::exchange(last_, step.verdict) != step.verdict) {
      count(step, now);
    }
    if (!deadline_) {
      deadline_.emplace(policy.longest_wait(layout) + kContentionAllowance);
    }
    if (!deadline_->sleep(step.resume_at * kNsPerMs - now_ns)) {
      give_up(permit, step, now);
    }
  }

 private:
  // The next call starts afresh, and so sees what an operator has done meanwhile.
  [[noreturn]] static void give_up(const CachedPermit& permit, const Step& step, UnixMs now) {
    drop_permit();
    watch_clock();
    refuse(clock_error(step, permit.permit.worker, now));
  }

  static void count(const Step& step, UnixMs now) {
    CallCounts& counts = call_counts();
    ++(step.verdict == Verdict::kTickFull ? counts.sequence_waits : counts.clock_waits);
    if (step.verdict == Verdict::kClockBehind) {
      alert(alerts::kClockWait,
            psprintf("The clock moved back by %lld ms, which is being waited out.",
                     static_cast<long long>(step.resume_at - now)));
    }
  }

  Verdict last_ = Verdict::kIssue;
  std::optional<Deadline> deadline_;
};

struct Block {
  std::int64_t next_id;
  std::int64_t stride;
  std::int64_t count;
};

// The whole of the generator. The usual call is a shortcut through it.
[[gnu::noinline]] Block draw(std::int64_t wanted) {
  Waiter waiter;
  for (;;) {
    CHECK_FOR_INTERRUPTS();
    const CachedPermit permit = current_permit();
    const Layout& layout = permit.key.layout;
    // In this order: a backend that is preempted between the two must not see the clock behind.
    Counter counter = permit.counter->load();
    const UnixNs now = wall_ns();
    const Step step = plan_step(layout, permit.permit, counter, floor_div(now, kNsPerMs), wanted);

    if (step.verdict == Verdict::kAfterPermit) {
      drop_permit();
    } else if (step.verdict != Verdict::kIssue) {
      waiter.wait(permit, step, now);
    } else if (permit.counter->compare_exchange_strong(counter, step.position + step.count)) {
      fast.tick = TickCache(layout, permit.permit.worker, step.position, permit.generation);
      fast.counter = permit.counter;
      fast.generation = &permit_generation();
      fast.allows_read_only = permit.key.config.uses_registry;
      const Block block{fast.tick.id_at(step.position), fast.tick.stride(), step.count};
      const Fields last = layout.decode(block.next_id + (block.count - 1) * block.stride);
      IDGEN_ASSERT(last.worker == permit.permit.worker &&
                   permit.permit.covers(layout.start_of(last.tick)));
      return block;
    }
  }
}

// A call of next_snowflakes(). It draws blocks, which grow while it is the session's only drawer
// within one statement. Otherwise a block's rest is dropped, so that no row is stale.
struct Stream {
  std::int64_t remaining;
  Block block;
  std::int64_t block_size;
  std::uint32_t draws;
  TimestampTz statement;

  std::int64_t next() {
    const bool undisturbed =
        draws == fast.draws && statement == GetCurrentStatementStartTimestamp();
    if (block.count == 0 || !undisturbed) [[unlikely]] {
      block_size = undisturbed ? std::min(block_size * 2, kLargestBlock) : 1;
      block = draw(std::min(block_size, remaining));
      draws = ++fast.draws;
      statement = GetCurrentStatementStartTimestamp();
    }
    --remaining;
    --block.count;
    return std::exchange(block.next_id, block.next_id + block.stride);
  }
};

void check_count(std::int64_t count) {
  if (count < 0) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("number of IDs must not be negative"));
  }
  const Layout layout = current_permit().key.layout;
  const Tick ticks_left = layout.ticks() - layout.tick_at(wall_ms());
  if (count / layout.ids_per_tick() > ticks_left) {
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("%lld IDs are more than the layout has left for one worker",
                   static_cast<long long>(count)));
  }
}

// The usual call, if `allowed`. Otherwise, or if it needs more than the cached tick, `slow_path`.
[[gnu::always_inline]] inline std::int64_t next_id(bool allowed, auto slow_path) {
  ++fast.draws;
  Counter counter = fast.counter->load();
  if (allowed && fast.tick.admits(counter, wall_ns(), *fast.generation) &&
      (!XactReadOnly || fast.allows_read_only) &&
      fast.counter->compare_exchange_strong(counter, counter + 1)) [[likely]] {
    return fast.tick.id_at(counter);
  }
  return slow_path();
}

Result<> try_require_layout(const Layout& wanted) {
  AcceptInvalidationMessages();
  const Relations found = IDGEN_TRY(find_relations());
  const auto own = layout_for_permit(found);
  return own && *own == wanted && (layout_is_recorded() || XactReadOnly)
             ? Result<>{}
             : require_layout(found, wanted, layout_in_use(found.checkpoint));
}

// A layout has no padding, so this is two comparisons where operator== takes eight.
bool holds_permit_for(const Layout& layout) {
  return held && std::memcmp(&held->key.layout, &layout, sizeof(Layout)) == 0;
}

[[gnu::noinline]] std::int64_t draw_of(const Layout& wanted) {
  if (!holds_permit_for(wanted)) {
    PreventCommandIfParallelMode("next_snowflake()");
    if (const auto set = retry_while_busy(kLockWait, [&] { return try_require_layout(wanted); });
        !set) {
      refuse(set.error());
    }
  }
  const std::int64_t id = draw(1).next_id;
  // Until it is frozen, another session can change the layout between these two steps.
  if (!holds_permit_for(wanted)) {
    refuse(other_layout_error(current_permit().key.layout, wanted));
  }
  return id;
}

[[gnu::always_inline]] inline std::int64_t next_id_of(const Layout& wanted) {
  return next_id(holds_permit_for(wanted), [&] { return draw_of(wanted); });
}

// A constant is parsed once for its call site.
[[gnu::noinline]] const Layout* parse_argument(FunctionCallInfo fcinfo) {
  const auto* layout = reinterpret_cast<const Layout*>(DatumGetPointer(DirectFunctionCall1(
      snowflake_layout_in, CStringGetDatum(TextDatumGetCString(PG_GETARG_DATUM(0))))));
  FmgrInfo* site = fcinfo->flinfo;
  if (site->fn_expr != nullptr && IsA(site->fn_expr, FuncExpr) &&
      IsA(linitial(castNode(FuncExpr, site->fn_expr)->args), Const)) {
    site->fn_extra = new (MemoryContextAlloc(site->fn_mcxt, sizeof(Layout))) Layout(*layout);
  }
  return layout;
}

}  // namespace

std::int64_t next_id_of_layout(const Layout& layout) { return next_id_of(layout); }

IDGEN_SQL_FUNCTION(idgen_next_snowflake) {
  PG_RETURN_INT64(next_id(true, [] { return draw(1).next_id; }));
}

IDGEN_SQL_FUNCTION(idgen_next_snowflake_of_layout) {
  PG_RETURN_INT64(next_id_of(*reinterpret_cast<const Layout*>(PG_GETARG_POINTER(0))));
}

IDGEN_SQL_FUNCTION(idgen_next_snowflake_of_text) {
  const auto* parsed = static_cast<const Layout*>(fcinfo->flinfo->fn_extra);
  PG_RETURN_INT64(next_id_of(parsed != nullptr ? *parsed : *parse_argument(fcinfo)));
}

IDGEN_SQL_FUNCTION(idgen_next_snowflakes) {
  if (SRF_IS_FIRSTCALL()) {
    check_count(PG_GETARG_INT64(0));
    FuncCallContext* call = SRF_FIRSTCALL_INIT();
    auto* stream =
        static_cast<Stream*>(MemoryContextAllocZero(call->multi_call_memory_ctx, sizeof(Stream)));
    stream->remaining = PG_GETARG_INT64(0);
    call->user_fctx = stream;
  }
  FuncCallContext* call = SRF_PERCALL_SETUP();
  auto* stream = static_cast<Stream*>(call->user_fctx);
  if (stream->remaining == 0) {
    SRF_RETURN_DONE(call);
  }
  const std::int64_t id = stream->next();
  SRF_RETURN_NEXT(call, Int64GetDatum(id));
}

}  // namespace idgen::pg
