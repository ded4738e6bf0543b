"""Instructions for each ID, which noise does not move. The clock read is a system call under
callgrind, and so is not counted."""
import re
import subprocess

from .loops import loop
from .results import Results
from .setting import EXTENSION_PEERS, WIDE_LAYOUT, WITH_LAYOUT, Session, Setting, pg_ctl

STEADY = ("idgen", WITH_LAYOUT.name, "nextval", "pgflake", "pgEdge snowflake")
# Callgrind is so slow that, with short ticks, much of the count would be that of changing them.
LONG_TICKS = "tick=1s time_bits=32 worker_bits=2 sequence_bits=28"


def count(*statements: str, database: str = "wide") -> int:
    run = subprocess.run(
        ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", "postgres", "--single",
         "-D", "main/data", "-c", "shared_buffers=16MB", "-c", "exit_on_error=on", database],
        input="\n".join(statements) + "\n", text=True, capture_output=True, check=True)
    return int(re.findall(r"Collected : (\d+)", run.stderr)[-1])  # a child may report first


def measure(setting: Setting, results: Results) -> None:
    Session("postgres").run("CREATE DATABASE steady")
    Session("steady").run("CREATE EXTENSION idgen; CREATE SEQUENCE counter;"
                          f"SELECT idgen.configure('{LONG_TICKS}')")
    for extension, contender in EXTENSION_PEERS.items():
        if contender in setting.contenders:
            Session("steady").run(f"CREATE EXTENSION {extension}")
    pg_ctl("stop")
    samples = {}
    for contender in [*setting.contenders, WITH_LAYOUT]:
        if contender.name in STEADY:
            call = contender.call.replace(WIDE_LAYOUT, LONG_TICKS)
            # Enough that idgen's renewals, which go by the clock, add less than one to the count.
            calls = 1_000_000 if contender.name == "idgen" else setting.sizes.calls // 10
            first = f"SELECT {call}"
            with_call, without = (count(first, loop(each, calls), database="steady")
                                  for each in (call, "n"))
            samples[contender.name] = [(with_call - without) / calls]
    pg_ctl("start")
    results.compare("instructions of a call", "instructions", samples, "nextval")
