"""The course of a run. The one argument is the options as JSON."""
import json
import sys
import time
from typing import Any

from .failover import Failover
from .generators import Generator
from .host import Failure, wait_until, write_passfile
from .load import Load
from .options import Options
from .registry import Registry
from .report import as_text, is_flawless, say
from .tally import tally


def start_generators(options: Options, registry: Registry) -> list[Generator]:
    """Those asked for, and a newcomer. Every other one is on the leader's side of a partition."""
    last = options.generators + 1
    generators = [
        Generator(f"generator{number}",
                  registry.connection_string(through_cables=number % 2 == last % 2))
        for number in range(1, last + 1)]
    for generator in generators:
        wait_until(f"{generator.name} has joined", generator.has_joined)
    return generators


def sleep_until(moment: float) -> None:
    time.sleep(max(moment - time.monotonic(), 0))


def measure(options: Options, registry: Registry, servers: list[Generator]) -> dict[str, Any]:
    *generators, newcomer = servers
    load = Load(options.batch, options.generators / options.rate if options.rate else 0)
    load.add(generators)
    say(f"Load on {len(generators)} generators for at least {options.seconds} s")
    began = time.monotonic()
    load.start()

    failover = None
    if options.fault != "none":
        sleep_until(began + options.seconds / 2)
        failover = Failover(registry, generators, options.lease).run(options.fault)
        # A registry that had forgotten a grant would give its number away now.
        load.add([newcomer])
        generators.append(newcomer)
        say(f"{newcomer.name} has joined with one request")
    sleep_until(began + options.seconds)
    seconds = time.monotonic() - began
    counts = load.stop()
    workers = sorted(lease.worker for generator in generators if (lease := generator.lease()))

    say("Counting duplicates")
    counts |= tally(load.id_files)
    return {"generators": options.generators, "batch": options.batch, "fault": options.fault,
            "seconds": round(seconds, 1), "workers": workers, **counts,
            "ids_per_second": round(counts["ids"] / seconds),
            "requests_per_second": round(counts["requests"] / seconds),
            "failover": failover}


def main(options: Options) -> bool:
    write_passfile()
    say("Starting etcd and the registry")
    registry = Registry(options.lease)
    try:
        registry.create_database()
        result = measure(options, registry, start_generators(options, registry))
    finally:
        registry.stop()
    print(json.dumps(result) if options.json else as_text(result))
    return is_flawless(result)


try:
    sys.exit(0 if main(Options(**json.loads(sys.argv[1]))) else 1)
except Failure as failure:
    sys.exit(f"fleet: {failure}")
