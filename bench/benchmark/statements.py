"""The statements that applications run, with the key left to its default. Each figure is a time, so
a ratio below 1 favours the contender over bigserial."""
import time
from collections.abc import Callable
from functools import partial

from .results import Results, interleave
from .setting import IDGEN, Contender, Session, Setting, pg_ctl
from .transactions import per_second

SERIAL = Contender("bigserial", "nextval('counter')")
MEGABYTE = 1e6


def keyed_tables(setting: Setting, key: str = "PRIMARY KEY") -> dict[str, str]:
    """Makes an empty table for each contender, and returns their names."""
    session, tables = Session("postgres"), {}
    for number, each in enumerate((IDGEN, SERIAL, setting.uuids[-1])):
        tables[each.name] = table = f"keyed_{number}"
        column = "bigserial" if each is SERIAL else f"{each.type} DEFAULT {each.call}"
        session.run(f"DROP TABLE IF EXISTS {table}")
        session.run(f"CREATE TABLE {table} (id {column} {key}, n int)")
    return tables


def insert_into(table: str) -> str:
    return f"INSERT INTO {table} (n) VALUES (1)"


def compare(results: Results, measure: str, unit: str, rounds: int, tables: dict[str, str],
            trial: Callable[[str], float]) -> None:
    trials = {name: partial(trial, table) for name, table in tables.items()}
    results.compare(measure, unit, interleave(rounds, trials), SERIAL.name)


def first_insert(setting: Setting, results: Results) -> None:
    """With its commit, while another connection uses the table."""
    def trial(table: str) -> float:
        busy.run(insert_into(table))
        return 1000 * Session("postgres").seconds(insert_into(table))

    tables = keyed_tables(setting)
    preloading = ["--options=-c shared_preload_libraries=idgen"]
    for name in ("preloaded", "not preloaded"):
        pg_ctl("stop")
        pg_ctl("start", *(preloading if name == "preloaded" else []))
        busy = Session("postgres")
        compare(results, f"first INSERT, {name}", "ms", 40 * setting.sizes.rounds, tables, trial)


def quiet_insert(setting: Setting, results: Results) -> None:
    """Each table gets a row a second. commit_delay adds to every flush what a slower disk would."""
    def trial(table: str) -> float:
        time.sleep(max(0.0, last_use.get(table, 0) + 1.05 - time.monotonic()))
        seconds = session.seconds(insert_into(table))
        last_use[table] = time.monotonic()
        time.sleep(0.3)
        return 1000 * seconds

    tables, session = keyed_tables(setting), Session("postgres")
    last_use: dict[str, float] = {}
    for table in tables.values():
        session.run(insert_into(table))
    for name, delay in (("this disk", 0), ("2 ms more a flush", 2000)):
        session.run(f"SET commit_siblings = 0; SET commit_delay = {delay}")
        compare(results, f"a row a second, {name}", "ms", setting.sizes.slow_seconds // 6, tables,
                trial)


def one_row_inserts(setting: Setting, results: Results) -> None:
    def trial(clients: int, table: str) -> float:
        return 1e6 / per_second(insert_into(table), clients, setting.sizes.insert_seconds)

    Session("postgres").run(f"SELECT {IDGEN.call}")
    for clients in (1, 8, 64):
        compare(results, f"one-row INSERT, {clients} clients", "µs", setting.sizes.rounds,
                keyed_tables(setting), partial(trial, clients))


def copy_rows(session: Session, table: str, rows: int, with_ids: bool) -> tuple[float, float]:
    """The seconds and the megabytes of WAL that the load takes, with fetching the IDs."""
    session.run(f"TRUNCATE {table}")
    start = session.value("SELECT pg_current_wal_insert_lsn()::text")
    began = time.perf_counter()
    cursor = session.connection.cursor()
    if with_ids:
        ids = session.value(f"SELECT string_agg(id::text, E'\\t1\\n') || E'\\t1\\n'"
                            f" FROM (SELECT next_snowflakes({rows}) AS id) AS ids")
    with cursor.copy(f"COPY {table} ({'id, n' if with_ids else 'n'}) FROM STDIN") as copy:
        copy.write(ids if with_ids else "1\n" * rows)
    seconds = time.perf_counter() - began
    wal = float(session.value(f"SELECT pg_current_wal_insert_lsn() - '{start}'"))
    return seconds, wal / MEGABYTE


def copy(setting: Setting, results: Results) -> None:
    session, rows = Session("postgres"), setting.sizes.rows // 10
    session.run(f"SELECT {IDGEN.call}")
    for name, key in (("with a key", "PRIMARY KEY"), ("without an index", "")):
        tables = keyed_tables(setting, key)
        trials = {each: partial(copy_rows, session, table, rows, False)
                  for each, table in tables.items() if each in (IDGEN.name, SERIAL.name)}
        trials["IDs fetched first"] = partial(copy_rows, session, tables[IDGEN.name], rows, True)
        samples = interleave(setting.sizes.rounds, trials)
        for index, (measure, unit) in enumerate((("COPY", "s"), ("WAL of COPY", "MB"))):
            results.compare(f"{measure} {name}", unit,
                            {each: [pair[index] for pair in pairs]
                             for each, pairs in samples.items()}, SERIAL.name)


def many_databases(setting: Setting, results: Results) -> None:
    """The first call in a new database, while few others are in use and while many are."""
    def first_calls(number: int) -> tuple[float, float]:
        admin.run(f"CREATE DATABASE many_{number} TEMPLATE many")
        ours, theirs = (1000 * Session(f"many_{number}").seconds(f"SELECT {each.call}")
                        for each in (IDGEN, SERIAL))
        return ours, theirs

    admin, count = Session("postgres"), setting.sizes.databases
    admin.run("CREATE DATABASE many")
    Session("many").run("CREATE EXTENSION idgen; CREATE SEQUENCE counter")
    pairs = [first_calls(number) for number in range(count)]
    for name, part in (("few", pairs[:count // 40 + 1]), (f"{count:,}", pairs[-count // 40:])):
        results.compare(f"first call, {name} databases", "ms",
                        {IDGEN.name: [pair[0] for pair in part],
                         SERIAL.name: [pair[1] for pair in part]}, SERIAL.name)
