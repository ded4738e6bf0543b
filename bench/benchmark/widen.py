"""Widening an integer key under a steady stream of writes: online, and by ALTER TYPE."""
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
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
WAYS = {"idgen_online": "CALL idgen_online.widen('orders', 'id')",
        "ALTER TYPE": "ALTER TABLE orders ALTER id TYPE bigint"}


@dataclass(frozen=True)
class Widening:
    stall_ms: float
    seconds: float
    wal_mb: float
    memory_mb: float


def longest_write(rows: int, writing: Event, done: Event) -> float:
    session, keys = Session("postgres"), random.Random(1)
    longest, due = 0.0, time.perf_counter()
    session.run(WRITES[0].format(0))
    writing.set()
    while not done.wait(max(0.0, due - time.perf_counter())):
        longest = max(longest, session.seconds(keys.choice(WRITES).format(keys.randint(1, rows))))
        due += 1 / WRITES_PER_SECOND
    return longest


def peak_memory(pid: int, done: Event) -> float:
    """The backend's own memory in MB, without the shared buffers that it has touched."""
    peak = 0
    while not done.wait(0.02):
        status = Path(f"/proc/{pid}/status").read_text()
        peak = max(peak, int(re.findall(r"RssAnon:\s+(\d+)", status)[0]))
    return peak / 1000


def widen(statement: str, rows: int) -> Widening:
    loader = Session("postgres")
    loader.run("CREATE TABLE orders (id serial, account integer NOT NULL,"
               " placed timestamptz NOT NULL DEFAULT now(), note text);"
               "INSERT INTO orders (account, note)"
               f" SELECT hashint4(n) & 65535, md5(n::text) FROM generate_series(1, {rows}) n;"
               "ALTER TABLE orders ADD PRIMARY KEY (id); CREATE INDEX ON orders (account)")
    loader.run("VACUUM ANALYZE orders")
    loader.run("CHECKPOINT")

    session, writing, done = Session("postgres"), Event(), Event()
    with ThreadPoolExecutor() as pool:
        try:
            stall = pool.submit(longest_write, rows, writing, done)
            memory = pool.submit(peak_memory, session.value("SELECT pg_backend_pid()"), done)
            writing.wait(60)
            start = session.value("SELECT pg_current_wal_insert_lsn()::text")
            seconds = session.seconds(statement)
            wal = float(session.value(f"SELECT pg_current_wal_insert_lsn() - '{start}'"))
        finally:
            done.set()
    loader.run("DROP TABLE orders")
    return Widening(stall.result() * 1000, seconds, wal / 1e6, memory.result())


def measure(setting: Setting, results: Results) -> None:
    Session("postgres").run("CREATE EXTENSION idgen_online")
    for rows in setting.sizes.widened_rows:
        runs = interleave(min(setting.sizes.rounds, 3),
                          {name: partial(widen, sql, rows) for name, sql in WAYS.items()})
        for what, unit, field in [("longest stall", "ms", "stall_ms"), ("time", "s", "seconds"),
                                  ("WAL", "MB", "wal_mb"), ("memory", "MB", "memory_mb")]:
            samples = {name: [getattr(run, field) for run in each] for name, each in runs.items()}
            results.compare(f"widening {rows:,} rows, {what}", unit, samples, "ALTER TYPE")
    Session("postgres").run("DROP EXTENSION idgen_online")
