"""Ports, processes and connections on this machine."""
import os
import secrets
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Optional, TypeVar

import psycopg2

LOOPBACK = "127.0.0.1"
PASSWORD = secrets.token_hex(16)
PASSFILE = Path("passfile").absolute()
PATIENCE = 300  # seconds, for any one thing to happen

Value = TypeVar("Value")
_reservations: list[socket.socket] = []
_connections: dict[str, Any] = {}  # kept, lest polling take the processor from the load


class Failure(Exception):
    """The run cannot go on."""


def reserve_port() -> int:
    """A free port. It stays bound, so the kernel gives it to no one else; a server can listen."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind((LOOPBACK, 0))
    _reservations.append(reservation)
    return int(reservation.getsockname()[1])


def address(port: int) -> str:
    return f"{LOOPBACK}:{port}"


def write_passfile() -> None:
    PASSFILE.touch(mode=0o600)
    PASSFILE.write_text(f"{LOOPBACK}:*:*:*:{PASSWORD}\n")
    os.environ["PGPASSFILE"] = str(PASSFILE)


def superuser_at(port: int, database: str = "postgres") -> str:
    return f"host={LOOPBACK} port={port} user=postgres dbname={database} connect_timeout=30"


def query(server: str, sql: str) -> list[tuple[Any, ...]]:
    """The rows, or none while the server does not take connections."""
    try:
        if server not in _connections:
            _connections[server] = psycopg2.connect(server)
            _connections[server].autocommit = True
        cursor = _connections[server].cursor()
        cursor.execute(sql)
        return list(cursor.fetchall())
    except psycopg2.OperationalError:
        _connections.pop(server, None)
        return []


def run(*command: str, given: str = "") -> None:
    result = subprocess.run(command, input=given, capture_output=True, text=True)
    if result.returncode != 0:
        raise Failure(f"{command[0]} failed: {result.stderr}")


class Daemon:
    """A program that should keep running. Its output goes to NAME.log."""

    running: list["Daemon"] = []

    def __init__(self, name: str, *command: str) -> None:
        self.log = Path(f"{name}.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        Daemon.running.append(self)

    def kill(self) -> None:
        if self in Daemon.running:
            Daemon.running.remove(self)
            self.process.kill()
            self.process.wait()

    def check(self) -> None:
        if self.process.poll() is not None:
            last_lines = self.log.read_text().splitlines()[-10:]
            raise Failure("\n".join([f"{self.log.stem} has ended:", *last_lines]))


def wait_until(what: str, condition: Callable[[], Optional[Value]]) -> Value:
    """The first true value of the condition."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        for daemon in Daemon.running:
            daemon.check()
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting until {what}; --logs keeps the servers' logs")
        time.sleep(0.5)
    return value
