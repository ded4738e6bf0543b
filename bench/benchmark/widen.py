"""Widening an integer key under a steady stream of writes: online, and by ALTER TYPE."""
import random
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event

from .results import Results, interleave
from .setting import Session, Setting

WRITES_PER_SECOND = 200
WRITES = ("INSERT INTO orders (account, note) VALUES ({}, 'new')",
          "UPDATE orders SET note = 'changed' WHERE id = {}",
          "DELETE FROM orders WHERE id = {}")
ONLINE = "idgen_online"
WAYS = {ONLINE: "CALL idgen_online.widen('orders', 'id')",
        "idgen.adopt": "SELECT idgen.adopt('orders', 'id', widen => true)",
        "ALTER TYPE": "ALTER TABLE orders ALTER id TYPE bigint"}


@dataclass(frozen=True)
class Widening:
    writes_ms: list[float]
    control_writes_ms: list[float]
    seconds: float
    wal_mb: float
    memory_mb: float


@contextmanager
def writing(rows: int, seed: int) -> Iterator[list[float]]:
    """Writes steadily while the block runs, and collects each write's time in milliseconds."""
    session, keys, done = Session("postgres"), random.Random(seed), Event()
    times: list[float] = []

    def write() -> None:
        due = time.perf_counter()
        while not done.wait(max(0.0, due - time.perf_counter())):
            times.append(1000 * session.seconds(keys.choice(WRITES).format(keys.randint(1, rows))))
            due += 1 / WRITES_PER_SECOND

    session.run("CHECKPOINT")
    session.run(WRITES[0].format(0))
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            yield times
        finally:
            done.set()
        writer.result()


def peak_memory(pid: int, done: Event) -> float:
    """The backend's own memory in MB, without the shared buffers that it has touched."""
    peak = 0
    while not done.wait(0.02):
        status = Path(f"/proc/{pid}/status").read_text()
        peak = max(peak, int(re.findall(r"RssAnon:\s+(\d+)", status)[0]))
    return peak / 1000


def widen(way: str, rows: int) -> Widening:
    loader = Session("postgres")
    loader.run("CREATE TABLE orders (id serial, account integer NOT NULL,"
               " placed timestamptz NOT NULL DEFAULT now(), note text);"
               "INSERT INTO orders (account, note)"
               f" SELECT hashint4(n) & 65535, md5(n::text) FROM generate_series(1, {rows}) n;"
               "ALTER TABLE orders ADD PRIMARY KEY (id); CREATE INDEX ON orders (account)")
    loader.run("VACUUM ANALYZE orders")

    session, done = Session("postgres"), Event()
    with writing(rows, seed=1) as writes, ThreadPoolExecutor() as pool:
        try:
            memory = pool.submit(peak_memory, session.value("SELECT pg_backend_pid()"), done)
            start = session.value("SELECT pg_current_wal_insert_lsn()::text")
            seconds = session.seconds(WAYS[way])
            wal = float(session.value(f"SELECT pg_current_wal_insert_lsn() - '{start}'"))
        finally:
            done.set()
    # The longest of more writes is longer by chance, so the writer then runs alone for as long.
    control: list[float] = []
    if way == ONLINE:
        with writing(rows, seed=2) as control:
            time.sleep(seconds)
    loader.run("DROP TABLE orders")
    return Widening(writes, control, seconds, wal / 1e6, memory.result())


def percentile_99(times: list[float]) -> float:
    return sorted(times)[len(times) * 99 // 100]


def measure(setting: Setting, results: Results) -> None:
    Session("postgres").run("CREATE EXTENSION idgen_online")
    for rows in setting.sizes.widened_rows:
        title = f"widening {rows:,} rows"
        runs = interleave(min(setting.sizes.rounds, 3),
                          {way: partial(widen, way, rows) for way in WAYS})
        stalls = {way: [max(run.writes_ms) for run in each] for way, each in runs.items()}
        results.compare(f"{title}, longest stall", "ms", stalls, "ALTER TYPE")
        controls = [run.control_writes_ms for run in runs[ONLINE]]
        results.add(f"{title}, longest stall", "no widening", "ms", [max(c) for c in controls])
        for name, each in [(ONLINE, [run.writes_ms for run in runs[ONLINE]]),
                           ("no widening", controls)]:
            results.add(f"{title}, p99 of writes", name, "ms", [percentile_99(w) for w in each])
        for what, unit, field in [("time", "s", "seconds"), ("WAL", "MB", "wal_mb"),
                                  ("memory", "MB", "memory_mb")]:
            samples = {way: [getattr(run, field) for run in each] for way, each in runs.items()}
            results.compare(f"{title}, {what}", unit, samples, "ALTER TYPE")
    Session("postgres").run("DROP EXTENSION idgen_online")
