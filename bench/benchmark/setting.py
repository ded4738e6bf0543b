"""The servers, their databases and the contenders."""
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

WIDE_LAYOUT = "worker_bits=2 sequence_bits=20"


@dataclass(frozen=True)
class Sizes:
    rounds: int
    calls: int
    rows: int
    seconds: int
    insert_seconds: int  # long enough that each connection's first statement hardly counts
    slow_seconds: int  # at one transaction a second
    widened_rows: tuple[int, ...]
    databases: int


FULL = Sizes(rounds=5, calls=4_000_000, rows=10_000_000, seconds=2, insert_seconds=8,
             slow_seconds=200, widened_rows=(2_000_000,), databases=2000)
QUICK = Sizes(rounds=1, calls=100_000, rows=20_000, seconds=1, insert_seconds=1,
              slow_seconds=6, widened_rows=(20_000,), databases=4)


@dataclass(frozen=True)
class Contender:
    name: str
    call: str
    slowness: int = 1  # it gets that many times fewer calls
    type: str = "bigint"


IDGEN = Contender("idgen", "next_snowflake()")
WITH_LAYOUT = Contender("idgen with a layout", f"next_snowflake('{WIDE_LAYOUT}')")
NEXTVAL = Contender("nextval", "nextval('counter')")

PEERS_SQL = """
CREATE SEQUENCE counter;
CREATE TABLE ticket AS SELECT 0::bigint AS last;
CREATE FUNCTION next_ticket() RETURNS bigint LANGUAGE sql
  AS 'UPDATE ticket SET last = last + 1 RETURNING last';
CREATE FUNCTION instagram_id() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  elapsed bigint := floor(extract(epoch FROM clock_timestamp()) * 1000) - 1314220021721;
BEGIN
  RETURN elapsed << 23 | (1 << 10) | nextval('counter') % 1024;
END $$;
CREATE FUNCTION uuidv7_in_sql() RETURNS uuid LANGUAGE sql RETURN (
  lpad(to_hex((extract(epoch FROM clock_timestamp()) * 1000)::bigint), 12, '0') || '7'
  || substr(replace(gen_random_uuid()::text, '-', ''), 14))::uuid;
"""

EXTENSION_PEERS = {
    "pgflake": Contender("pgflake", "pgflake_generate()"),
    "snowflake": Contender("pgEdge snowflake", "snowflake.nextval('counter')", 4),
}


class Session:
    def __init__(self, database: str, server: str = "main") -> None:
        self.connection = psycopg.connect(host=str(Path(server).absolute()), dbname=database,
                                          autocommit=True, prepare_threshold=None)

    def run(self, sql: str) -> None:
        self.connection.execute(sql)

    def value(self, sql: str) -> Any:
        return self.connection.execute(sql).fetchall()[0][0]

    def seconds(self, sql: str) -> float:
        start = time.perf_counter()
        self.run(sql)
        return time.perf_counter() - start


def pg_ctl(*arguments: str) -> None:
    subprocess.run(["pg_ctl", "--pgdata=main/data", "--log=main/log", "--silent", *arguments],
                   check=True)


class Setting:
    """Database postgres has the default layout; wide has one that no machine saturates."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        session = Session("postgres")
        session.run("CREATE DATABASE wide")
        for database, server, layout in [("postgres", "main", "default"),
                                         ("wide", "main", WIDE_LAYOUT),
                                         ("postgres", "member", WIDE_LAYOUT)]:
            Session(database, server).run(
                f"CREATE EXTENSION idgen; SELECT idgen.configure('{layout}'); {PEERS_SQL}")

        self.uuids = [Contender("UUIDv4", "gen_random_uuid()", 10, "uuid")]
        if session.value("SELECT to_regprocedure('uuidv7()') IS NOT NULL"):
            self.uuids.append(Contender("UUIDv7", "uuidv7()", 10, "uuid"))
        else:
            self.uuids.append(Contender("UUIDv7 in SQL", "uuidv7_in_sql()", 20, "uuid"))
        self.contenders = [IDGEN, NEXTVAL, *self.uuids,
                           Contender("Instagram-style", "instagram_id()", 20),
                           # In one transaction, each update passes all the earlier versions.
                           Contender("ticket table", "next_ticket()", sizes.calls // 200)]
        for extension, contender in EXTENSION_PEERS.items():
            if session.value(
                    f"SELECT count(*) FROM pg_available_extensions WHERE name = '{extension}'"):
                Session("wide").run(f"CREATE EXTENSION {extension}")
                self.contenders.append(contender)

    @staticmethod
    def describe() -> dict[str, object]:
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        return {"date": time.strftime("%Y-%m-%d"),
                "postgres": Session("postgres").value("SHOW server_version"),
                "processor": processor and processor[1],
                "cores": len(os.sched_getaffinity(0))}
