import os
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from threading import Timer
from time import perf_counter_ns, time_ns
from typing import Any, NamedTuple

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ._errors import Error
from ._layout import to_datetime

CONNECT_TIMEOUT_S = 3
# As text, which neither a setting nor the application's adapters can change.
LEASE = """concat_ws(' ', worker, (extract(epoch FROM valid_from) * 1000)::bigint,
  (extract(epoch FROM valid_until) * 1000)::bigint)"""
TTL = "1 day"  # the registry's idgen.lease_ttl shortens it
# libpq gives no SQLSTATE for a connection that is refused.
REFUSAL = re.compile("authentication failed|no password supplied|no pg_hba|does not exist")


class Lease(NamedTuple):
    worker: int
    valid_from: int  # both in Unix milliseconds
    valid_until: int


def now_ms() -> int:
    return time_ns() // 1_000_000


def nonce() -> str:
    """A clone of a running machine draws the same bytes, but hardly at the same nanosecond."""
    return sha256(os.urandom(16) + str(perf_counter_ns()).encode()).hexdigest()[:32]


def hosts_of(url: str) -> list[str]:
    """libpq would return to a host that takes connections and answers nothing else."""
    with suppress(psycopg.Error, ValueError, TypeError):
        # A stray @ would make part of the password a host's name, and errors show that.
        if "://" not in url or re.fullmatch(r"\w+://([^@/?]*@)?[^@]*", url):
            settings = conninfo_to_dict(url)
            lists = {key: str(settings[key]).split(",") for key in ("host", "hostaddr", "port")
                     if key in settings}
            if all(port.isdigit() for port in lists.get("port", []) if port):
                return [make_conninfo(url, **{key: values[n % len(values)]
                                              for key, values in lists.items()})
                        for n in range(max(map(len, lists.values()), default=1))]
    raise Error("SN001", "the URL must be postgres://user:password@host:port/database, "
                         "with special characters percent-encoded")


def translate(error: psycopg.Error) -> Error:
    code, message = error.sqlstate or "", " ".join(str(error).split())
    if code.startswith(("SF", "SN")):
        return Error(code, message)
    if code in ("3F000", "42883"):
        return Error("SN007", "the database lacks the extension; run CREATE EXTENSION idgen")
    if code == "42501":
        return Error("SN007", f"{message}; the role needs EXECUTE on idgen.claim, idgen.renew "
                              "and idgen.release")
    if not code and REFUSAL.search(message):
        return Error("SN007", message)
    return Error("SF005", f"no lease from the database: {message}")


class Registry:
    """Sends one request at a time. After a failure, the next goes to the next host."""

    def __init__(self, url: str) -> None:
        self.hosts = hosts_of(url)
        self.answer_timeout_s = 10.0
        self._host = 0
        self._connection: psycopg.Connection[Any] | None = None
        self._warning_files: list[str | None] = []

    def layout(self) -> str:
        return self._ask("SELECT idgen.layout()::text", lambda: [])

    def claim(self, token: str, layout: str, holder: str) -> Lease:
        return self._lease("claim(%s, %s, %s, %s, %s)",
                           lambda: [token, layout, to_datetime(now_ms()), TTL, holder])

    def renew(self, token: str, lease: Lease, attempt: str) -> Lease:
        return self._lease("renew(%s, %s, %s, %s, %s, %s)", lambda: [
            token, lease.worker, to_datetime(lease.valid_until), attempt, to_datetime(now_ms()),
            TTL])

    def release(self, token: str, lease: Lease, used_until: int) -> None:
        self._ask("SELECT idgen.release(%s, %s, %s, %s)::text", lambda: [
            token, lease.worker, to_datetime(lease.valid_until), to_datetime(used_until)])

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _lease(self, call: str, values: Callable[[], list[object]]) -> Lease:
        return Lease(*map(int, self._ask(f"SELECT {LEASE} FROM idgen.{call}", values).split()))

    def _ask(self, query: str, values: Callable[[], list[object]]) -> str:
        """The values are taken once it is connected, since the clock is among them."""
        try:
            connection = self._connection or self._connect()
            self._warning_files.clear()
            # psycopg has no timeout for an answer, but wakes when its socket is shut down.
            with socket.socket(fileno=os.dup(connection.fileno())) as line:
                timer = Timer(self.answer_timeout_s, hang_up, [line])
                timer.daemon = True
                timer.start()
                try:
                    answer = connection.execute(query.encode(), values()).fetchall()[0][0]
                finally:
                    timer.cancel()
                    timer.join()
            if "syncrep.c" in self._warning_files:
                raise psycopg.OperationalError("the commit did not wait for the standby")
            return str(answer)
        except psycopg.Error as error:
            self.disconnect()
            self._host = (self._host + 1) % len(self.hosts)
            raise translate(error) from None

    def _connect(self) -> psycopg.Connection[Any]:
        # PgBouncer may send the next transaction to a server that has prepared nothing.
        self._connection = psycopg.connect(
            self.hosts[self._host], autocommit=True, prepare_threshold=None,
            connect_timeout=CONNECT_TIMEOUT_S, client_encoding="UTF8")
        self._connection.add_notice_handler(
            lambda notice: self._warning_files.append(notice.source_file))
        return self._connection


def hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)
