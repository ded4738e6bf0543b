"""The Node and Python clients, each beside the usual choice in its language."""
import subprocess
import sys
from functools import partial
from pathlib import Path
from urllib.parse import quote

from .results import Results, interleave
from .setting import Session, Setting

# Each prints the nanoseconds of a call. Its arguments are the URL, a number of calls and the call.
NODE = """
import { connect } from 'idgen';
import { Snowflake } from '@sapphire/snowflake';
const [url, calls, call] = process.argv.slice(1);
globalThis.ids = await connect(url);
globalThis.sapphire = new Snowflake(1767225600000n);
const loop = new Function(`let id; for (let n = 0; n < ${calls}; n++) id = ${call}; return id`);
loop();
const start = performance.now();
loop();
console.log(((performance.now() - start) * 1e6) / calls);
await ids.close();
"""
PYTHON = """
import sys, timeit, uuid
sys.path.insert(0, "python")
import idgen
url, calls, call = sys.argv[1:]
with idgen.connect(url) as ids:
    print(timeit.timeit(call, number=int(calls), globals=globals()) * 1e9 / int(calls))
"""


def call_cost(program: list[str], url: str, calls: int, call: str) -> float:
    return float(subprocess.check_output([*program, url, str(calls), call], cwd="clients"))


def measure(setting: Setting, results: Results) -> None:
    Session("postgres").run("CREATE DATABASE leasing")
    Session("leasing").run(
        "CREATE EXTENSION idgen; SELECT idgen.configure('worker_bits=6 sequence_bits=16')")
    url = f"postgres://postgres@/leasing?host={quote(str(Path('main').absolute()), safe='')}"
    for language, program, peer, peer_call in [
        ("Node", ["node", "--input-type=module", "-e", NODE], "@sapphire/snowflake",
         "sapphire.generate()"),
        ("Python", [sys.executable, "-c", PYTHON], "uuid.uuid4()", "uuid.uuid4()"),
    ]:
        cost = partial(call_cost, program, url, setting.sizes.calls // 8)
        trials = {"idgen": partial(cost, "ids.next()"), peer: partial(cost, peer_call)}
        results.compare(f"an ID in {language}", "ns", interleave(setting.sizes.rounds, trials),
                        peer)
