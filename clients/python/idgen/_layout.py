from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from ._errors import Error

UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MILLISECOND = timedelta(milliseconds=1)
HOUR_MS = 3_600_000


class Decoded(NamedTuple):
    created_at: datetime
    worker: int
    sequence: int
    datacenter: int | None  # both are None unless the layout has datacenter bits
    machine: int | None


def to_datetime(unix_ms: int) -> datetime:
    return UNIX_EPOCH + unix_ms * MILLISECOND


class Layout:
    def __init__(self, text: str) -> None:
        """The text is as idgen.layout() prints it."""
        keys = dict(pair.split("=") for pair in text.split())
        sequence_bits = int(keys["sequence_bits"])
        worker_first = keys["order"] == "time,worker,sequence"
        epoch = datetime.fromisoformat(keys["epoch"].replace("Z", "+00:00"))
        self.text = text
        self.worker_bits = int(keys["worker_bits"])
        self.datacenter_bits = int(keys["datacenter_bits"])
        self.epoch = (epoch - UNIX_EPOCH) // MILLISECOND
        self.tick_ms = int(keys["tick"].removesuffix("ms"))
        self.ticks = 1 << int(keys["time_bits"])
        self.ids_per_tick = 1 << sequence_bits
        self.time_shift = self.worker_bits + sequence_bits
        self.worker_shift = sequence_bits if worker_first else 0
        self.sequence_shift = 0 if worker_first else self.worker_bits

    def start_of(self, tick: int) -> int:
        return self.epoch + tick * self.tick_ms

    def first_tick_from(self, unix_ms: int) -> int:
        return -((self.epoch - unix_ms) // self.tick_ms)

    def decode(self, id: int) -> Decoded | None:
        tick = id >> self.time_shift
        if tick >= self.ticks:
            raise Error("22003", f"{id} is too large for the layout")
        # A key from a sequence holds no time.
        if tick <= 0x7FFF_FFFF >> self.time_shift or tick * self.tick_ms < HOUR_MS:
            return None
        worker = (id >> self.worker_shift) % (1 << self.worker_bits)
        machines = 1 << (self.worker_bits - self.datacenter_bits)
        place = divmod(worker, machines) if self.datacenter_bits else (None, None)
        return Decoded(to_datetime(self.start_of(tick)), worker,
                       (id >> self.sequence_shift) % self.ids_per_tick, *place)
