"""One ID a transaction, and the registry's renewals."""
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from .results import Results, interleave
from .setting import IDGEN, NEXTVAL, Contender, Session, Setting, pg_ctl

PAIR = (IDGEN, NEXTVAL)
HOLDERS = 1024


def pgbench(sql: str, clients: int, seconds: int, *options: str, database: str = "postgres") -> str:
    # Without a last meta-command, pgbench can log a latency of 0.
    return subprocess.run(
        ["pgbench", "--no-vacuum", "--file=-", "--protocol=prepared", f"--client={clients}",
         f"--jobs={min(clients, 2)}", f"--time={seconds}", *options, database],
        input=f"{sql};\n\\set done 1\n", text=True, capture_output=True, check=True).stdout


def per_second(sql: str, clients: int, seconds: int, *options: str,
               database: str = "postgres") -> float:
    report = pgbench(sql, clients, seconds, *options, database=database)
    return float(re.findall(r"^tps = ([\d.]+)", report, re.MULTILINE)[0])


def throughput(setting: Setting, results: Results) -> None:
    Session("postgres").run(f"SELECT {IDGEN.call}")
    for clients in (1, 2, 8, 64):
        trials = {each.name: partial(per_second, f"SELECT {each.call}", clients,
                                     setting.sizes.seconds) for each in PAIR}
        results.compare(f"transactions, {clients} clients", "a second",
                        interleave(setting.sizes.rounds, trials), "nextval")


def p99_milliseconds(contender: Contender, clients: int, seconds: int, rate: int | None,
                     seed: int = 3) -> float:
    with tempfile.TemporaryDirectory() as directory:
        pacing = [f"--rate={rate}", f"--random-seed={seed}"] if rate else []
        pgbench(f"SELECT {contender.call}", clients, seconds, "--log",
                f"--log-prefix={directory}/log", *pacing)
        lines = [line.split() for log in Path(directory).iterdir()
                 for line in log.read_text().splitlines()]
    # A connection's first call is a measure of its own.
    lines = [line for line in lines if int(line[1]) > 1] or lines
    # With a rate, the last field is how late pgbench itself began the transaction.
    times = sorted(int(line[2]) - (int(line[-1]) if rate else 0) for line in lines)
    return times[(len(times) * 99 - 1) // 100] / 1000


def latency(setting: Setting, results: Results) -> None:
    sizes = setting.sizes
    Session("postgres").run(f"SELECT {IDGEN.call}")
    for rate in (None, 5000, 100):
        for clients in (1, 2):
            seconds = sizes.seconds * (2 if rate == 100 else 1)
            trials = {each.name: partial(p99_milliseconds, each, clients, seconds, rate)
                      for each in PAIR}
            for name, samples in interleave(min(sizes.rounds, 3), trials).items():
                pace = f"{rate} a second" if rate else "saturated"
                results.add(f"p99, {clients} clients, {pace}", name, "ms", samples)


def quiet(setting: Setting, results: Results) -> None:
    """One transaction a second. The contenders run side by side, on schedules of their own."""
    Session("postgres").run(f"SELECT {IDGEN.call}")
    seconds = setting.sizes.slow_seconds
    for clients in (1, 2):
        with ThreadPoolExecutor() as pool:
            runs = {each.name: pool.submit(p99_milliseconds, each, clients, seconds, 1, seed)
                    for seed, each in enumerate(PAIR, start=3)}
        for name, run in runs.items():
            results.add(f"p99, {clients} clients, 1 a second", name, "ms", [run.result()])


def first_call_milliseconds(contender: Contender, restart: bool) -> float:
    # In use until this moment, which is the worst case for a restart.
    Session("postgres").run(f"SELECT {contender.call}")
    if restart:
        pg_ctl("restart")
    return 1000 * Session("postgres").seconds(f"SELECT {contender.call}")


def first_call(setting: Setting, results: Results) -> None:
    for measure, restart, rounds in [("first call of a connection", False, 10),
                                     ("first call after a restart", True, 1)]:
        trials = {each.name: partial(first_call_milliseconds, each, restart) for each in PAIR}
        for name, samples in interleave(rounds * setting.sizes.rounds, trials).items():
            results.add(measure, name, "ms", samples)


def registry(setting: Setting, results: Results) -> None:
    """Renewals as the keeper makes them, each on a new connection, with every number held."""
    Session("postgres").run("CREATE DATABASE registry")
    session = Session("registry")
    session.run("CREATE EXTENSION idgen")
    claim = "SELECT idgen.claim(md5('{}')::uuid, 'default', clock_timestamp())"
    results.add(f"claims up to {HOLDERS} holders", "idgen", "ms",
                [1000 * session.seconds(claim.format(worker)) for worker in range(HOLDERS)])

    clients = 4
    renew = (f"\\set worker random(0, {HOLDERS // clients - 1}) * {clients} + :client_id\n"
             "SELECT idgen.renew(md5(worker::text)::uuid, worker, valid_until, gen_random_uuid(),"
             " clock_timestamp()) FROM idgen.lease WHERE worker = :worker")
    results.add(f"renewals with {HOLDERS} holders", "idgen", "a second",
                [per_second(renew, clients, setting.sizes.seconds, "--connect", database="registry")
                 for _ in range(setting.sizes.rounds)])
