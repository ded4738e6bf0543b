from threading import Lock
from time import monotonic, sleep, time_ns

from ._errors import Error
from ._layout import Layout
from ._registry import Lease

NS_PER_MS = 1_000_000
SMALL_STEP_MS = 100
LONGEST_WAIT_S = 3


class Generator:
    """Makes IDs within the lease that it was last given."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.failure = Error("SF005", "there is no lease yet")  # what to raise without one
        self._lock = Lock()
        self._step = 1 << layout.sequence_shift
        self._worker = self._first_tick = self._end_tick = 0
        # The tick in use: when it begins and ends, its latest ID, and its last.
        self._tick = -1
        self._begins_ns = self._ends_ns = self._id = self._last_id = 0

    def grant(self, lease: Lease) -> None:
        """A tick is never used again, even under another number."""
        with self._lock:
            self._worker = lease.worker << self.layout.worker_shift
            self._first_tick = max(self._first_tick, self.layout.first_tick_from(lease.valid_from))
            self._end_tick = self.layout.first_tick_from(lease.valid_until)
            self.failure = Error("SF005", "the lease has run out")

    def revoke(self, reason: Error) -> int:
        """Returns a time after the last ID."""
        with self._lock:
            self.failure = reason
            self._end_tick = self._last_id = 0
            return self.layout.start_of(self._tick + 1)

    def next(self) -> int:
        deadline = 0.0
        while True:
            with self._lock:
                now_ns = time_ns()
                if self._begins_ns <= now_ns < self._ends_ns and self._id < self._last_id:
                    self._id = id = self._id + self._step
                    return id
                wait_ms = self._begin_tick(now_ns // NS_PER_MS)
                if not wait_ms:
                    return self._id
            deadline = deadline or monotonic() + LONGEST_WAIT_S
            if monotonic() > deadline:
                raise Error("SF003", "the IDs of every tick were used up for seconds on end")
            sleep(0.001 if wait_ms > 1 else 0.00005)

    def _begin_tick(self, now: int) -> int:
        """Returns 0, or else the milliseconds until a tick that can be used."""
        layout = self.layout
        tick = (now - layout.epoch) // layout.tick_ms
        if tick < 0:
            raise Error("SF011", "the clock is before the layout's epoch")
        if tick >= layout.ticks:
            raise Error("SN003", "the layout has ended")
        if tick >= self._end_tick:
            raise Error(*self.failure.args)
        spent = max(self._tick, self._first_tick - 1)
        if tick <= spent:
            behind = layout.start_of(spent) - now
            if behind > SMALL_STEP_MS:
                raise Error("SF001", f"the clock is {behind} ms behind")
            return behind + layout.tick_ms

        # In this order, an exception from a signal handler cannot leave the tick half begun.
        self._last_id = 0
        self._tick = tick
        self._begins_ns = layout.start_of(tick) * NS_PER_MS
        self._ends_ns = layout.start_of(tick + 1) * NS_PER_MS
        self._id = tick << layout.time_shift | self._worker
        self._last_id = self._id + (layout.ids_per_tick - 1) * self._step
        return 0
