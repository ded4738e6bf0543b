"""Retries on another generator, with psycopg 3.

Usage: retry.py 'host=gen1,gen2,gen3 dbname=ids user=app' COUNT

libpq walks a multi-host string only while it connects, and would come back to a server that
accepts connections but refuses IDs. So this takes the string apart, and walks the hosts itself.
"""
import sys
import time
from typing import Any, Callable, Optional, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

Connection = psycopg.Connection[tuple[Any, ...]]
Result = TypeVar("Result")

# Unless the string says otherwise, a machine that has vanished is given up within seconds.
TIMEOUTS = {"connect_timeout": "3", "tcp_user_timeout": "5000",
            "keepalives_idle": "2", "keepalives_interval": "1"}
PAUSE_BETWEEN_ROUNDS = 0.5


class CommitUnknown(Exception):
    """The connection broke during COMMIT. Look whether the work was done before repeating it."""


def split_hosts(conninfo: str) -> list[dict[str, Any]]:
    """The connection parameters of each host."""
    shared = TIMEOUTS | conninfo_to_dict(conninfo)
    lists = {key: shared[key].split(",")
             for key in ("host", "hostaddr", "port") if "," in shared.get(key, "")}
    hosts = [shared | dict(zip(lists, values)) for values in zip(*lists.values(), strict=True)]
    return hosts or [shared]


class Generators:
    """Stays with one server for as long as it serves. For one thread."""

    def __init__(self, conninfo: str, rounds: int = 3) -> None:
        self._hosts = split_hosts(conninfo)
        self._attempts = rounds * len(self._hosts)
        self._connection: Optional[Connection] = None

    def next_ids(self, count: int) -> list[int]:
        """Always safe to repeat: IDs that were lost on the way are never issued again."""
        return self._retry(lambda connection: [
            id for id, in connection.execute("SELECT next_snowflakes(%s)", [count])])

    def transact(self, work: Callable[[Connection], Result]) -> Result:
        """Runs work in a transaction that any of the servers may take. It may be called again."""
        def attempt(connection: Connection) -> Result:
            connection.execute("BEGIN")
            result = work(connection)
            try:
                connection.execute("COMMIT")
            except psycopg.Error as error:
                if connection.broken:
                    raise CommitUnknown from error
                raise
            return result

        return self._retry(attempt)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _retry(self, action: Callable[[Connection], Result]) -> Result:
        failures = 0
        while True:
            try:
                if self._connection is None:
                    self._connection = psycopg.connect(**self._hosts[0], autocommit=True)
                return action(self._connection)
            except BaseException as error:
                failures += 1
                again = self._is_fault_of_server(error) and failures < self._attempts
                self.close()  # which rolls back
                if not again:
                    raise
            self._hosts.append(self._hosts.pop(0))
            if failures % len(self._hosts) == 0:
                time.sleep(PAUSE_BETWEEN_ROUNDS)

    def _is_fault_of_server(self, error: BaseException) -> bool:
        if not isinstance(error, psycopg.Error):
            return False
        lost = self._connection is None or self._connection.broken
        return lost or (error.sqlstate or "").startswith("SF")


if __name__ == "__main__":
    print(*Generators(sys.argv[1]).next_ids(int(sys.argv[2])), sep="\n")
