"""Filling a table with a primary key, and reading its IDs."""
from dataclasses import dataclass
from functools import partial

from .results import Results, interleave
from .setting import IDGEN, NEXTVAL, Contender, Session, Setting

MEGABYTE = 1e6


@dataclass(frozen=True)
class Fill:
    rows_per_second: float
    index_bytes: int
    wal_bytes: float


def fill(session: Session, contender: Contender, rows: int) -> Fill:
    session.run("DROP TABLE IF EXISTS keyed;"
                f"CREATE TABLE keyed (id {contender.type} PRIMARY KEY DEFAULT {contender.call},"
                f" n integer); SELECT {contender.call}")
    session.run("CHECKPOINT")
    start = session.value("SELECT pg_current_wal_insert_lsn()::text")
    seconds = session.seconds(f"INSERT INTO keyed (n) SELECT generate_series(1, {rows})")
    return Fill(rows / seconds, session.value("SELECT pg_indexes_size('keyed')"),
                float(session.value(f"SELECT pg_current_wal_insert_lsn() - '{start}'")))


def insert(setting: Setting, results: Results) -> None:
    session, rows = Session("postgres"), setting.sizes.rows
    trials = {each.name: partial(fill, session, each, rows // 10) for each in (IDGEN, NEXTVAL)}
    rates = {name: [each.rows_per_second for each in fills]
             for name, fills in interleave(setting.sizes.rounds, trials).items()}
    results.compare("bulk insert", "rows a second", rates, "nextval")

    for contender in (IDGEN, NEXTVAL, *setting.uuids):
        filled = fill(session, contender, rows)
        results.add(f"index of {rows:,} rows", contender.name, "MB",
                    [filled.index_bytes / MEGABYTE])
        results.add(f"WAL of {rows:,} rows", contender.name, "MB", [filled.wal_bytes / MEGABYTE])
    session.run("DROP TABLE keyed")


def read(setting: Setting, results: Results) -> None:
    session, rows = Session("postgres"), setting.sizes.rows
    session.run(f"CREATE UNLOGGED TABLE ids AS SELECT next_snowflakes({rows}) AS id")
    session.run("VACUUM FREEZE ids")
    forms = {"idgen": "snowflake_timestamp(id)",
             "SQL": "to_timestamp(((id >> 22) + 1767225600000)::float8 / 1000)",
             "scan alone": "id"}
    trials = {name: partial(session.seconds, f"SELECT count({form}) FROM ids")
              for name, form in forms.items()}
    results.compare(f"timestamps of {rows:,} rows", "s",
                    interleave(setting.sizes.rounds, trials), "SQL")
    session.run("DROP TABLE ids")
