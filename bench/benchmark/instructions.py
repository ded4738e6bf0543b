"""Instructions for each ID, which noise does not move. The clock read is a system call under
callgrind, and so is not counted."""
import re
import subprocess

from .loops import loop
from .results import Results
from .setting import WITH_LAYOUT, Setting, pg_ctl

STEADY = ("idgen", WITH_LAYOUT.name, "nextval", "pgflake", "pgEdge snowflake")


def count(*statements: str) -> int:
    run = subprocess.run(
        ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", "postgres", "--single",
         "-D", "main/data", "-c", "shared_buffers=16MB", "-c", "exit_on_error=on", "wide"],
        input="\n".join(statements) + "\n", text=True, capture_output=True, check=True)
    return int(re.findall(r"Collected : (\d+)", run.stderr)[0])


def measure(setting: Setting, results: Results) -> None:
    calls = setting.sizes.calls // 10
    pg_ctl("stop")
    samples = {}
    for contender in [*setting.contenders, WITH_LAYOUT]:
        if contender.name in STEADY:
            first = f"SELECT {contender.call}"
            net = count(first, loop(contender.call, calls)) - count(first, loop("n", calls))
            samples[contender.name] = [net / calls]
    pg_ctl("start")
    results.compare("instructions of a call", "instructions", samples, "nextval")
