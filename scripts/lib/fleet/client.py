"""One connection's load, for scripts/fleet and the TAP tests. Every failure counts, with no retry.

Arguments: the server, the call that returns IDs, seconds between requests, and a file for the IDs.
It makes one request, prints a line, and goes on when it reads one. After SIGTERM, or at the end
of its input, it prints its counts as JSON.
"""
import json
import signal
import sys
import time
from collections import Counter
from typing import Any, TextIO

import psycopg2

LONGEST_NAP = 0.1


class Client:
    def __init__(self, server: str, call: str, ids: TextIO) -> None:
        self._server = server
        self._call = call
        self._ids = ids
        self._cursor: Any = None
        self._stopping = False
        self.requests = 0
        self.failures: Counter[str] = Counter()
        self.slowest = 0.0

    def _connect(self) -> None:
        connection = psycopg2.connect(self._server)
        connection.autocommit = True
        self._cursor = connection.cursor()
        self._cursor.execute(f"PREPARE request AS SELECT {self._call}")

    def request(self) -> None:
        self.requests += 1
        try:
            if self._cursor is None or self._cursor.connection.closed:
                self._connect()
            self._cursor.execute("EXECUTE request")
            self._ids.write("".join([f"{id}\n" for id, in self._cursor.fetchall()]))
        except psycopg2.Error as error:
            self.failures[error.pgcode or "connection"] += 1
            if not error.pgcode:
                time.sleep(LONGEST_NAP)  # a server that is starting has better things to do

    def run(self, interval: float) -> None:
        """Keeps to a fixed schedule, and catches up after a delay."""
        due = time.monotonic() + interval
        while not self._stopping:
            now = time.monotonic()
            if now < due:
                time.sleep(min(due - now, LONGEST_NAP))
                continue
            self.request()
            self.slowest = max(self.slowest, time.monotonic() - now)
            due += interval

    def stop(self, *_: object) -> None:
        self._stopping = True


def main(server: str, call: str, interval: str, path: str) -> None:
    with open(path, "w") as ids:
        client = Client(server, call, ids)
        signal.signal(signal.SIGTERM, client.stop)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # after Ctrl-C nobody reads the counts
        client.request()
        print("ready", flush=True)
        if sys.stdin.readline():
            client.run(float(interval))
    json.dump({"requests": client.requests, "failures": client.failures,
               "slowest": client.slowest}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
