import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from . import (clients, footprint, instructions, loops, portable, queries, statements, tables,
               transactions, widen)
from .results import Results
from .setting import FULL, QUICK, Setting

MEASURES: dict[str, Callable[[Setting, Results], None]] = {
    "cost": loops.cost,
    "batch": loops.batch,
    "ceiling": loops.ceiling,
    "pgbench": transactions.throughput,
    "latency": transactions.latency,
    "quiet": transactions.quiet,
    "first_call": transactions.first_call,
    "first_insert": statements.first_insert,
    "quiet_insert": statements.quiet_insert,
    "one_row": statements.one_row_inserts,
    "copy": statements.copy,
    "insert": tables.insert,
    "read": tables.read,
    "time_conditions": queries.time_conditions,
    "tokens": queries.tokens,
    "footprint": footprint.measure,
    "registry": transactions.registry,
    "widen": widen.measure,
    "instructions": instructions.measure,
    "portable": portable.measure,
    "clients": clients.measure,
    "databases": statements.many_databases,
}


def row_counts(text: str) -> tuple[int, ...]:
    counts = tuple(int(count) for count in text.split(","))
    if min(counts) < 1:
        raise ValueError(text)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", default=",".join(MEASURES))
    parser.add_argument("--widen-rows", type=row_counts)
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    chosen = options.only.split(",")
    for name in chosen:
        if name not in MEASURES:
            parser.error(f"no measure '{name}'; there are {', '.join(MEASURES)}")

    sizes = QUICK if options.quick else FULL
    setting = Setting(replace(sizes, widened_rows=options.widen_rows or sizes.widened_rows))
    results = Results()
    for number, name in enumerate(chosen, start=1):
        print(f"\n[{number}/{len(chosen)}] {name}", flush=True)
        MEASURES[name](setting, results)
    results.save(options.output, {"quick": options.quick, **setting.describe()})


main()
