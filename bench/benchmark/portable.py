"""The SQL-only edition, beside what else a database without extensions can use."""
import subprocess
from functools import partial
from pathlib import Path

from .loops import call_cost
from .results import Results, interleave
from .setting import NEXTVAL, PEERS_SQL, Contender, Session, Setting
from .transactions import per_second

DATABASE = "portable"
CLIENTS = 8
INSTAGRAM = Contender("Instagram-style", "instagram_id()", 20)
CONTENDERS = (Contender("SQL-only edition", "next_snowflake()", 20), NEXTVAL, INSTAGRAM,
              Contender("UUIDv7 in SQL", "uuidv7_in_sql()", 20, "uuid"))


def inserts_per_second(session: Session, contender: Contender, seconds: int) -> float:
    # A unique index would end the run at the Instagram-style function's first repeat.
    session.run("DROP TABLE IF EXISTS keyed;"
                f"CREATE TABLE keyed (id {contender.type} DEFAULT {contender.call}, n integer);"
                "CREATE INDEX ON keyed (id)")
    return per_second("INSERT INTO keyed (n) VALUES (1)", CLIENTS, seconds, database=DATABASE)


def measure(setting: Setting, results: Results) -> None:
    shared = subprocess.check_output(["pg_config", "--sharedir"], text=True).strip()
    Session("postgres").run(f"CREATE DATABASE {DATABASE}")
    session, sizes = Session(DATABASE), setting.sizes
    session.run(Path(shared, "idgen", "idgen_portable.sql").read_text() + PEERS_SQL)

    costs = {each.name: partial(call_cost, session, each, setting) for each in CONTENDERS}
    results.compare("SQL only: cost of a call", "ns", interleave(2 * sizes.rounds, costs),
                    INSTAGRAM.name)

    inserts = {each.name: partial(inserts_per_second, session, each, sizes.seconds)
               for each in CONTENDERS}
    # Without the wait for the disk, the generator's own share shows.
    for commit in ("on", "off"):
        session.run(f"ALTER DATABASE {DATABASE} SET synchronous_commit = {commit}")
        results.compare(f"SQL only: inserts, {CLIENTS} clients, synchronous_commit {commit}",
                        "a second", interleave(sizes.rounds, inserts), NEXTVAL.name)
